package io.tidemark.pipelines;

/** The contract on a real MySQL. */
class MySqlTest extends MySqlContract {
  @Override
  MySqlFlavor flavor() {
    return MySqlFlavor.MYSQL;
  }

  @Override
  String ownTypes() {
    return """
    json ~ '{"a":  "é"}' ~ VARCHAR ~ {"a": "é"}
    """;
  }
}
