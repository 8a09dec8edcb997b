package io.tidemark.transforms.source.jdbc.mysql;

import static java.util.stream.Collectors.joining;

import io.tidemark.options.ExtractSettings;
import io.tidemark.transforms.fault.Retry;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.JdbcDialect;
import io.tidemark.transforms.source.jdbc.TableFacts;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the catalogue of MySQL or MariaDB says about a table. */
record MySqlTableFacts(boolean mariaDb) implements TableFacts {
  private static final int LISTINGS = 8;
  private static final Duration BETWEEN_LISTINGS = Duration.ofMillis(50);

  /** The character sets in which each code stands for a character of Unicode. */
  private static final String WITHOUT_GAPS = "utf.*|ucs2|latin1|binary";

  /** Marks the text columns whose character set has codes that stand for no character. */
  @Override
  public Traits traits(Database database, SourceTable table, ExtractSettings settings) {
    List<SourceColumn> texts =
        table.columns().stream()
            .filter(each -> each.readable() && MySqlDialect.isText(each))
            .toList();
    if (texts.isEmpty()) {
      return Traits.of(table.columns());
    }
    // The driver reports the connection's character set. One row of NULLs has the columns' own.
    List<String> names = SourceColumn.sqlOf(texts);
    String charsetOfEach =
        names.stream().map(name -> "CHARSET(texts." + name + ")").collect(joining(", "));
    String query =
        "SELECT CONCAT_WS(',', %s) FROM (SELECT 1 AS tidemark_one) one LEFT JOIN (SELECT %s FROM %s WHERE 1 = 0 LIMIT 0) texts ON TRUE"
            .formatted(charsetOfEach, String.join(", ", names), table.from());
    String[] charsets = database.queryText(query).split(",", -1);
    List<SourceColumn> columns = new ArrayList<>(table.columns());
    columns.replaceAll(
        column ->
            (texts.contains(column) && !charsets[texts.indexOf(column)].matches(WITHOUT_GAPS))
                ? column.typed(column.typeNames(), MySqlDialect.LEGACY_TEXT, column.type())
                : column);
    return Traits.of(columns);
  }

  /**
   * MariaDB lists the files in a folder, and misses a table whose files an ALTER is swapping. A
   * look-up by name waits for the ALTER instead.
   */
  @Override
  public @Nullable String lookUpQuery() {
    return mariaDb
        ? "SELECT table_type, table_comment FROM information_schema.tables WHERE table_schema = ?"
            + " AND table_name = ?"
        : null;
  }

  /** SELECT alone can neither see nor wait for a swap in a table whose name is not known. */
  @Override
  public Set<List<String>> pathsOverTime(Database database) {
    Set<List<String>> paths = new LinkedHashSet<>();
    for (int i = 0; i < LISTINGS; i++) {
      if (i > 0) {
        Retry.pause(BETWEEN_LISTINGS);
      }
      // For names alone the server opens no table.
      paths.addAll(
          database.query(
              "SELECT table_schema, table_name FROM information_schema.tables",
              row -> List.of(row.getString(1), row.getString(2))));
    }
    return paths;
  }

  @Override
  public @Nullable String catalog(Connection connection) {
    return null;
  }

  /** On MySQL, a view that is replaced keeps its create_time. */
  @Override
  public String statisticsQuery() {
    return "SELECT table_rows, data_length, IF(table_type = 'VIEW', NULL, CONCAT(create_time)) FROM"
        + " information_schema.tables WHERE table_schema = ? AND table_name = ?";
  }

  /** MariaDB's catalogue hides it even from an account that has SHOW VIEW. */
  @Override
  public @Nullable String definitionOf(Database database, String view) {
    return Database.unlessRefused(
            "show the view " + view,
            () -> database.queryOne("SHOW CREATE VIEW " + view, row -> row.getString(2)))
        .orElse(null);
  }

  @Override
  public List<String> invisibleColumns(Database database, String from) {
    return database.queryTexts("SHOW COLUMNS FROM " + from + " WHERE Extra LIKE '%INVISIBLE%'");
  }

  @Override
  public boolean driverKnows(JdbcDialect.JdbcType type) {
    return !type.name().equals("vector");
  }
}
