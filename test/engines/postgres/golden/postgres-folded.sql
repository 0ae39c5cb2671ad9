-- Round trip 1
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT epoch, commit_number, directives FROM tidegate.streams WHERE stream = $1 FOR UPDATE;
SAVEPOINT attempt;
SELECT array_in($1::text::cstring, $2, $3) IS NULL;
  -- {"é"} | 1043 | 13
SELECT FROM (SELECT v.c2::numeric(9,2) AS "net" FROM (SELECT unnest($1::numeric(9, 2)[]) AS c2) v) t WHERE ((net > (0)::numeric)) IS FALSE LIMIT 1;
  -- {"1.50","1.50","1.50"}
DELETE FROM ONLY "public"."orders" t USING (SELECT unnest((SELECT $1::"int8"[])) AS c0) v WHERE t."id" = v.c0;
  -- {3}
INSERT INTO "public"."customers" ("id", "email", "note") SELECT v.c0, v.c1, v.c2 FROM (SELECT unnest($1::"int8"[]) AS c0, unnest($2::"text"[]) AS c1, unnest($3::"varchar"[]) AS c2) v;
  -- {10,11,12} | {10,11,12} | {NULL,NULL,NULL}
INSERT INTO "public"."orders" ("id", "customer", "net", "tags") OVERRIDING SYSTEM VALUE SELECT v.c0, v.c1, v.c2, v.c3::"_text" FROM (SELECT unnest($1::"int8"[]) AS c0, unnest($2::"int8"[]) AS c1, unnest($3::numeric(9, 2)[]) AS c2, unnest($4::text[]) AS c3) v;
  -- {10,11,12} | {10,11,12} | {"2.50","2.50","2.50"} | {"{a}","{a}","{a}"}
UPDATE ONLY "public"."customers" t SET "email" = CASE WHEN v.sent1 THEN v.c1 ELSE t."email" END, "note" = CASE WHEN v.sent2 THEN v.c2 ELSE t."note" END FROM (SELECT unnest((SELECT $1::"int8"[])) AS c0, unnest((SELECT $2::bool[])) AS sent1, unnest((SELECT $3::"text"[])) AS c1, unnest((SELECT $4::bool[])) AS sent2, unnest((SELECT $5::"varchar"[])) AS c2) v WHERE t."id" = v.c0 AND (t."email" = CASE WHEN v.sent1 THEN v.c1 ELSE t."email" END OR NOT EXISTS (SELECT FROM ONLY "public"."customers" o WHERE o."email" = CASE WHEN v.sent1 THEN v.c1 ELSE t."email" END));
  -- {1,2} | {t,f} | {"one",NULL} | {f,t} | {NULL,"two"}
-- (the check that a table's definition is unchanged)

-- Round trip 2
RELEASE SAVEPOINT attempt;
UPDATE tidegate.streams SET commit_number = commit_number + 1, token_version = $4, rule_state = $5, directives = COALESCE($6, directives), halt = NULL, updated_at = CURRENT_TIMESTAMP(6) WHERE stream = $1 AND epoch = $2 AND commit_number = $3;
COMMIT;
