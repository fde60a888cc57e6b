-- One row.
CREATE TABLE journal (format integer NOT NULL, secret bytea NOT NULL);

CREATE SEQUENCE serials;

-- `state` and `event` are JSON. A conversation's root has no parent and no event. `created` is in Unix microseconds.
CREATE TABLE nodes (
    serial bigint PRIMARY KEY,
    position bytea NOT NULL UNIQUE,
    parent bigint,
    owner bigint NOT NULL,
    branch bigint NOT NULL,
    depth bigint NOT NULL,
    created bigint NOT NULL,
    state text NOT NULL,
    event text,
    UNIQUE (branch, depth)
);
CREATE INDEX ON nodes (parent);
CREATE INDEX ON nodes (created);

CREATE TABLE facts (node bigint, number bigint, body text NOT NULL, PRIMARY KEY (node, number));

CREATE TABLE keys (
    branch bigint,
    key bytea,
    depth bigint,
    node bigint NOT NULL,
    fact bigint NOT NULL,
    PRIMARY KEY (branch, key, depth)
);

-- Facts that hold across a caller's conversations. Only one that lapses has a node.
CREATE TABLE shared (key bytea PRIMARY KEY, node bigint, body text NOT NULL);
CREATE INDEX ON shared (node) WHERE node IS NOT NULL;

CREATE TABLE claims (key bytea PRIMARY KEY);

-- A note's body and a question's id are bytes, since text cannot hold NUL.
CREATE TABLE notes (key bytea PRIMARY KEY, node bigint NOT NULL, body bytea NOT NULL);
CREATE INDEX ON notes (node);

CREATE TABLE questions (
    id bytea PRIMARY KEY,
    number bigint GENERATED ALWAYS AS IDENTITY,
    node bigint NOT NULL,
    created bigint NOT NULL,
    answer text,
    body text NOT NULL
);
CREATE INDEX ON questions (node);
CREATE INDEX ON questions (created, number) WHERE answer IS NULL;

-- Each write is one statement, so a replica that freezes holds no lock. Whoever builds on a node first locks it
-- FOR KEY SHARE; a purge takes only the nodes that it can lock FOR UPDATE. All of it relies on READ COMMITTED.

-- Replicas' clocks differ, so ages are told by the server's.
CREATE FUNCTION microseconds() RETURNS bigint LANGUAGE sql STABLE
AS 'SELECT (extract(epoch FROM statement_timestamp()) * 1000000)::bigint';

-- `_state` comes back only if another append was first.
CREATE FUNCTION append(
    _position bytea, _parent bigint, _parent_position bytea, _depth bigint, _claim bytea, _event text,
    _facts text[], _keys bytea[], _key_facts bigint[], _shared bytea[], _shared_facts text[], _lapses boolean[],
    OUT _serial bigint, INOUT _owner bigint, INOUT _branch bigint, INOUT _state text, OUT _result text
) LANGUAGE plpgsql AS $$
DECLARE
    first record;
BEGIN
    IF _parent IS NOT NULL THEN
        PERFORM FROM nodes WHERE serial = _parent AND position = _parent_position FOR KEY SHARE;
        IF NOT FOUND THEN
            _result := 'purged';
            RETURN;
        END IF;
    END IF;
    IF _claim IS NOT NULL THEN
        INSERT INTO claims VALUES (_claim) ON CONFLICT DO NOTHING;
        IF NOT FOUND THEN
            _result := 'claimed';
            RETURN;
        END IF;
    END IF;
    _result := 'node';
    _serial := nextval('serials');
    _branch := coalesce(_branch, _serial);
    LOOP
        INSERT INTO nodes VALUES (_serial, _position, _parent, _owner, _branch, _depth, microseconds(), _state, _event)
        ON CONFLICT DO NOTHING;
        EXIT WHEN FOUND;
        SELECT serial, owner, branch, state INTO first FROM nodes WHERE position = _position;
        IF FOUND THEN
            SELECT first.serial, first.owner, first.branch, first.state INTO _serial, _owner, _branch, _state;
            RETURN;
        END IF;
        -- A sibling has continued the parent's branch.
        _branch := _serial;
    END LOOP;
    _state := NULL;
    INSERT INTO facts SELECT _serial, number - 1, body FROM unnest(_facts) WITH ORDINALITY AS new (body, number);
    INSERT INTO keys SELECT _branch, key, _depth, _serial, fact FROM unnest(_keys, _key_facts) AS new (key, fact);
    INSERT INTO shared SELECT key, CASE WHEN lapses THEN _serial END, body
    FROM unnest(_shared, _shared_facts, _lapses) AS new (key, body, lapses)
    ON CONFLICT (key) DO UPDATE SET node = excluded.node, body = excluded.body;
END $$;

-- This and `enqueue` return a position that has no node, if there is one, and then write nothing.
CREATE FUNCTION keep(_keys bytea[], _positions bytea[], _bodies bytea[]) RETURNS bytea LANGUAGE plpgsql AS $$
DECLARE
    _nodes bigint[] := ARRAY(
        SELECT (SELECT serial FROM nodes WHERE position = wanted FOR KEY SHARE) FROM unnest(_positions) AS wanted
    );
    missing integer := array_position(_nodes, NULL);
BEGIN
    IF missing IS NULL THEN
        -- In the order of keys, so that two writers cannot deadlock.
        INSERT INTO notes SELECT key, node, body
        FROM unnest(_keys, _nodes, _bodies) WITH ORDINALITY AS new (key, node, body, number) ORDER BY key, number
        ON CONFLICT DO NOTHING;
    END IF;
    RETURN _positions[missing];
END $$;

CREATE FUNCTION enqueue(_id bytea, _position bytea, _created bigint, _answer text, _body text)
RETURNS bytea LANGUAGE plpgsql AS $$
DECLARE
    _node bigint := (SELECT serial FROM nodes WHERE position = _position FOR KEY SHARE);
BEGIN
    IF _node IS NULL THEN
        RETURN _position;
    END IF;
    INSERT INTO questions VALUES (_id, DEFAULT, _node, _created, _answer, _body) ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

CREATE FUNCTION remove(_serials bigint[]) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    _serial bigint;
    cut record;
    gone bigint[] := '{}';
    branches bigint[] := '{}';
    depths bigint[] := '{}';
BEGIN
    -- Batches take turns, or each would skip the nodes that the other has locked, and so spare their parents.
    PERFORM FROM journal FOR UPDATE;
    FOREACH _serial IN ARRAY _serials LOOP
        PERFORM FROM nodes WHERE serial = _serial FOR UPDATE SKIP LOCKED;
        CONTINUE WHEN NOT FOUND;
        -- A statement of its own, to see a child that was committed just before the lock.
        DELETE FROM nodes WHERE serial = _serial AND NOT EXISTS (SELECT FROM nodes WHERE parent = _serial)
        RETURNING branch, depth INTO cut;
        CONTINUE WHEN NOT FOUND;
        gone := gone || _serial;
        branches := branches || cut.branch;
        depths := depths || cut.depth;
    END LOOP;
    FOR cut IN SELECT branch, min(depth) AS depth FROM unnest(branches, depths) AS cuts (branch, depth) GROUP BY 1 LOOP
        DELETE FROM keys WHERE branch = cut.branch AND depth >= cut.depth;
    END LOOP;
    DELETE FROM facts WHERE node = ANY (gone);
    DELETE FROM notes WHERE node = ANY (gone);
    DELETE FROM questions WHERE node = ANY (gone);
    -- In the order in which appends lock them.
    PERFORM FROM shared WHERE node = ANY (gone) ORDER BY key FOR UPDATE;
    DELETE FROM shared WHERE node = ANY (gone);
    RETURN cardinality(gone);
END $$;
