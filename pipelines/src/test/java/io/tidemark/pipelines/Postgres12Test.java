package io.tidemark.pipelines;

/** The oldest version that Tidemark supports. */
class Postgres12Test extends PostgresVersionContract {
  Postgres12Test() {
    super(12);
  }
}
