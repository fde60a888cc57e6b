-- Each table or index that an append touches costs it a page, so there are few.

-- One row. No serial up to `spent` is given out again, though its node is purged.
CREATE TABLE journal (secret BLOB NOT NULL, spent INTEGER NOT NULL DEFAULT 0) STRICT;

-- A node owns the texts from `serial` to `last`: its state, its event if it has a parent, then its facts.
-- `created` is in Unix microseconds. Counting `children` saves an index on `parent` and one on `branch`.
CREATE TABLE nodes (
    serial INTEGER PRIMARY KEY,
    position BLOB NOT NULL UNIQUE,
    parent INTEGER,
    owner INTEGER NOT NULL,
    branch INTEGER NOT NULL,
    depth INTEGER NOT NULL,
    created INTEGER NOT NULL,
    last INTEGER NOT NULL,
    children INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE texts (id INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;

CREATE TABLE keys (
    branch INTEGER NOT NULL,
    key BLOB NOT NULL,
    depth INTEGER NOT NULL,
    fact INTEGER NOT NULL,
    PRIMARY KEY (branch, key, depth)
) STRICT, WITHOUT ROWID;

-- Facts that hold across a caller's conversations. Only one that lapses has a node.
CREATE TABLE shared (key BLOB PRIMARY KEY, node INTEGER, body TEXT NOT NULL) STRICT, WITHOUT ROWID;
CREATE INDEX shared_by_node ON shared (node) WHERE node IS NOT NULL;

CREATE TABLE claims (key BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;

CREATE TABLE notes (key BLOB NOT NULL UNIQUE, node INTEGER NOT NULL, body TEXT NOT NULL) STRICT;
CREATE INDEX notes_by_node ON notes (node);

CREATE TABLE questions (
    number INTEGER PRIMARY KEY,
    id BLOB NOT NULL UNIQUE,
    node INTEGER NOT NULL,
    created INTEGER NOT NULL,
    answer TEXT,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX questions_by_node ON questions (node);
CREATE INDEX questions_pending ON questions (created) WHERE answer IS NULL;
