-- Round trip 1
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT epoch, commit_number, directives FROM tidegate.streams WHERE stream = $1 FOR UPDATE;
SAVEPOINT attempt;
UPDATE ONLY "public"."customers" SET "id" = $2::"int8" WHERE "id" = $1::"int8";
  -- 1 | 20
DELETE FROM ONLY "public"."customers" WHERE "id" = $1::"int8";
  -- 2
TRUNCATE ONLY "public"."scratch";
INSERT INTO "public"."clicks" ("page", "weight", "doc") VALUES ($1::"text", $2::"numeric", $3::"json");
  -- null | 1.0 | {}
UPDATE ONLY "public"."clicks" SET "page" = $3::"text" WHERE (ctid) = ((SELECT ctid FROM ONLY "public"."clicks" WHERE "page" IS NULL AND "weight" = $1::"numeric" AND "doc"::text COLLATE "C" IS NOT DISTINCT FROM $2::"json"::text AND "weight"::text COLLATE "C" IS NOT DISTINCT FROM $1::"numeric"::text LIMIT 1) UNION ALL (SELECT ctid FROM ONLY "public"."clicks" WHERE "page" IS NULL AND "weight" = $1::"numeric" AND "doc"::text COLLATE "C" IS NOT DISTINCT FROM $2::"json"::text ORDER BY ("weight"::text COLLATE "C" IS NOT DISTINCT FROM $1::"numeric"::text)::int DESC LIMIT 1) LIMIT 1);
  -- 1.0 | {} | a
-- (the check that a table's definition is unchanged)

-- Round trip 2
RELEASE SAVEPOINT attempt;
UPDATE tidegate.streams SET commit_number = commit_number + 1, token_version = $4, rule_state = $5, directives = COALESCE($6, directives), halt = NULL, updated_at = CURRENT_TIMESTAMP(6) WHERE stream = $1 AND epoch = $2 AND commit_number = $3;
COMMIT;
