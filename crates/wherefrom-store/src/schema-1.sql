CREATE TABLE secret (bytes BLOB NOT NULL) STRICT;

-- head, outcome, event and lineage are JSON. A conversation's root has no parent and no event.
CREATE TABLE nodes (
    position BLOB NOT NULL UNIQUE,
    parent BLOB,
    owner INTEGER NOT NULL,
    branch INTEGER NOT NULL,
    depth INTEGER NOT NULL,
    created INTEGER NOT NULL DEFAULT (unixepoch()),
    lineage TEXT NOT NULL,
    head TEXT NOT NULL,
    outcome TEXT NOT NULL,
    event TEXT,
    UNIQUE (branch, depth)
) STRICT;

CREATE TABLE facts (id INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;

-- Facts that hold across a caller's conversations stand on branch 0, at depth 0.
CREATE TABLE keys (
    branch INTEGER NOT NULL,
    key BLOB NOT NULL,
    depth INTEGER NOT NULL,
    fact INTEGER NOT NULL,
    PRIMARY KEY (branch, key, depth)
) STRICT, WITHOUT ROWID;

CREATE TABLE claims (key BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;
