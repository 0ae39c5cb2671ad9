-- Round trip 1
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT epoch, commit_number, directives FROM tidegate.streams WHERE stream = $1 FOR UPDATE;
SAVEPOINT attempt;
INSERT INTO "public"."customers" ("id", "email") SELECT v.c0, v.c1 FROM (SELECT unnest($1::"int8"[]) AS c0, unnest($2::"text"[]) AS c1) v;
  -- {8,9,10,11,12} | {8,9,10,11,12}
-- (the check that a table's definition is unchanged)

-- Round trip 2
ROLLBACK TO SAVEPOINT attempt;
RELEASE SAVEPOINT attempt;
SAVEPOINT exploring;
SELECT v.place FROM (SELECT unnest((SELECT $1::"int8"[])) AS c0, unnest(ARRAY(SELECT generate_series(1, 5))) AS place) v WHERE EXISTS (SELECT FROM ONLY "public"."customers" t WHERE t."id" = v.c0);
  -- {8,9,10,11,12}

-- Round trip 3
ROLLBACK TO SAVEPOINT exploring;
RELEASE SAVEPOINT exploring;
SAVEPOINT attempt;
INSERT INTO "public"."customers" ("id", "email") SELECT v.c0, v.c1 FROM (SELECT unnest($1::"int8"[]) AS c0, unnest($2::"text"[]) AS c1) v;
  -- {10,11,12} | {10,11,12}
UPDATE ONLY "public"."customers" t SET "email" = v.c1 FROM (SELECT unnest((SELECT $1::"int8"[])) AS c0, unnest((SELECT $2::"text"[])) AS c1) v WHERE t."id" = v.c0 AND (t."email" = v.c1 OR NOT EXISTS (SELECT FROM ONLY "public"."customers" o WHERE o."email" = v.c1));
  -- {8,9} | {8,9}
-- (the check that a table's definition is unchanged)

-- Round trip 4
RELEASE SAVEPOINT attempt;
UPDATE tidegate.streams SET commit_number = commit_number + 1, token_version = $4, rule_state = $5, directives = COALESCE($6, directives), halt = NULL, updated_at = CURRENT_TIMESTAMP(6) WHERE stream = $1 AND epoch = $2 AND commit_number = $3;
COMMIT;
