#!/bin/sh
# Copies a schema, and fails if any table has gone a day without a good run. For a crontab:
#   0 2 * * * JDBC_URL=jdbc:postgresql://db/shop OUTPUT=/data/shop /opt/jobs/nightly.sh
# The password comes from ~/.pgpass or TIDEMARK_PASSWORD.
tidemark=${TIDEMARK:-tidemark}
: "${JDBC_URL:?}" "${OUTPUT:?}"

"$tidemark" extract --jdbcUrl="$JDBC_URL" --username=tidemark --tables='public.*' \
  --lastUpdatedColumn=updated_at --output="$OUTPUT"
extracted=$?

"$tidemark" status --output="$OUTPUT" --maxAge=26h >/dev/null || exit
exit "$extracted"
