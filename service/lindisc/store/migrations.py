"""The database's format. A released migration is never edited; a change is a new entry at the end."""

MIGRATIONS = [
    """
    CREATE TABLE models (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        status TEXT NOT NULL,
        owner TEXT,  -- The server process that is training it.
        summary BLOB NOT NULL,
        document BLOB NOT NULL
    );
    CREATE INDEX unfinished_models ON models (owner) WHERE owner IS NOT NULL;

    CREATE TABLE model_state (
        model TEXT NOT NULL REFERENCES models (id) ON DELETE CASCADE,
        name TEXT NOT NULL,
        shape TEXT NOT NULL,
        doubles BLOB NOT NULL,  -- Little-endian, last axis fastest.
        PRIMARY KEY (model, name)
    );

    CREATE TABLE aliases (
        name TEXT PRIMARY KEY,
        model TEXT NOT NULL REFERENCES models (id),
        moved_at TEXT NOT NULL
    ) WITHOUT ROWID;
    CREATE INDEX aliases_by_model ON aliases (model);

    CREATE TABLE alias_history (
        position INTEGER PRIMARY KEY,
        name TEXT NOT NULL REFERENCES aliases (name) ON DELETE CASCADE,
        model TEXT NOT NULL REFERENCES models (id) ON DELETE CASCADE,
        moved_at TEXT NOT NULL
    );
    CREATE INDEX history_by_name ON alias_history (name, position);
    CREATE INDEX history_by_model ON alias_history (model);

    CREATE TABLE datasets (
        name TEXT PRIMARY KEY,
        file TEXT,  -- Under datasets/; null for a linked dataset.
        summary BLOB NOT NULL,
        layout BLOB NOT NULL,  -- What reading the table needs.
        document BLOB NOT NULL
    );

    CREATE TABLE key_digests (digest BLOB PRIMARY KEY) WITHOUT ROWID;
    """,
]

FORMAT_VERSION = len(MIGRATIONS)
