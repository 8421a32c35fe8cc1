-- The tables of format 1. This runs once, in one transaction, with the store's schema as the search path.

CREATE TABLE format (version integer NOT NULL);
INSERT INTO format VALUES (1);

CREATE TABLE floors (bucket bigint PRIMARY KEY, level bigint NOT NULL);

-- kept and places have an element for each kept revision, newest first, so kept[i] describes revision - i + 1.
-- A row is blank only inside the transaction that inserted it in order to lock its key.
CREATE TABLE heads (
    id       bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    serial   bigint   NOT NULL,
    revision bigint   NOT NULL,
    epoch    bigint   NOT NULL,
    history  bigint   NOT NULL DEFAULT 0,
    space    smallint NOT NULL,
    blank    boolean  NOT NULL DEFAULT false,
    owner    bytea    NOT NULL,
    name     bytea    NOT NULL,
    holder   bytea    NOT NULL DEFAULT '',
    recent   bytea    NOT NULL DEFAULT '',
    kept     bytea[]  NOT NULL DEFAULT '{}',
    places   bigint[] NOT NULL DEFAULT '{}',
    PRIMARY KEY (space, owner, name)
) WITH (fillfactor = 70);

-- A new revision takes the place of the one that it drops, so overwriting changes no index.
CREATE TABLE records (
    head  bigint NOT NULL,
    place bigint NOT NULL,
    data  bytea  NOT NULL,
    PRIMARY KEY (head, place)
) WITH (fillfactor = 50, toast_tuple_target = 8160);
ALTER TABLE records ALTER data SET STORAGE EXTERNAL; -- records arrive compressed
