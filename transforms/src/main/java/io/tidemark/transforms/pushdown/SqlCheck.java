package io.tidemark.transforms.pushdown;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import io.tidemark.options.BadOptionException;
import io.tidemark.options.model.Step;
import io.tidemark.transforms.engine.DuckDb;
import io.tidemark.transforms.engine.DuckSql;
import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.sql.SelectText;
import io.tidemark.transforms.sql.SqlText;
import io.tidemark.transforms.store.Json;
import io.tidemark.transforms.store.Stores;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** Finds the memory tables that a step's SQL reads. */
public final class SqlCheck {
  private SqlCheck() {}

  /**
   * Returns the query, or throws {@link BadOptionException}. Only DuckDB's SQL can be parsed here,
   * so in another engine's SQL every name counts as a possible table.
   */
  public static Step.Sql of(String given, Step.Engine engine) {
    SqlText sql =
        SelectText.of(
            "sql",
            given,
            engine.dataset() == null ? SqlText.Syntax.STANDARD : SqlText.Syntax.BACKSLASHES);
    JsonNode tree =
        engine.equals(Step.Engine.DUCKDB) ? parse(sql.text()) : MissingNode.getInstance();
    if (tree.path("error_type").asText().equals("parser")) {
      throw new BadOptionException(
          "--sql is not valid: %s.".formatted(tree.path("error_message").asText()));
    } else if (!tree.has("statements")) {
      Stream<String> names =
          sql.matcher(SqlText.NAME).results().map(name -> sql.slice(name, 0).unquoted());
      return new Step.Sql(sql.text(), lowerCase(names), Set.of());
    }
    Set<String> read =
        lowerCase(
            tree.findParents("table_name").stream()
                .filter(table -> table.path("type").asText().equals("BASE_TABLE"))
                .map(table -> table.get("table_name").asText()));
    // Neither a name from a WITH clause nor a file's path has to be a memory table.
    Set<String> defined = lowerCase(definedNames(tree));
    Stream<String> needed =
        read.stream().filter(name -> !defined.contains(name) && !name.matches(".*[./].*"));
    return new Step.Sql(sql.text(), read, needed.collect(Collectors.toSet()));
  }

  /** Returns the names that WITH clauses define, at any depth. */
  private static Stream<String> definedNames(JsonNode tree) {
    return tree.findValues("cte_map").stream()
        .flatMap(
            with -> StreamSupport.stream(with.path("map").spliterator(), /* parallel= */ false))
        .flatMap(
            entry -> Stream.concat(Stream.of(entry.path("key").asText()), definedNames(entry)));
  }

  private static JsonNode parse(String sql) {
    try (SqlEngine duck = new DuckDb(Stores.LOCAL)) {
      String query = "SELECT json_serialize_sql(" + DuckSql.literal(sql) + ")::VARCHAR";
      String json = requireNonNull(duck.query(query).get(0).get(0));
      return Json.parse(json.getBytes(UTF_8), "The query", JsonNode.class);
    }
  }

  private static Set<String> lowerCase(Stream<String> names) {
    return names.map(name -> name.toLowerCase(Locale.ROOT)).collect(Collectors.toSet());
  }
}
