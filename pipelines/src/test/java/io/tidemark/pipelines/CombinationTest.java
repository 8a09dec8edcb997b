package io.tidemark.pipelines;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testkit.Lake;
import io.tidemark.testkit.google.GoogleStandIn;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Combines at random the features that other tests try one by one. After each run the target must
 * hold the rows that docs/incremental.md promises, which this test works out in memory.
 */
class CombinationTest extends DatabaseTest {
  private static final List<String> WRITE_MODES = List.of("append", "overwrite", "merge");
  private static final int ROUNDS = 4;

  private enum Key {
    INTEGER("k bigint PRIMARY KEY", "k"),
    COMPOSITE("j int, k text, PRIMARY KEY (j, k)", "j k"),
    UUID("k uuid PRIMARY KEY", "k"),
    TEXT("k text PRIMARY KEY", "k"),
    NONE("k int", "k");

    private final String definition;
    private final String columns;

    Key(String definition, String columns) {
      this.definition = definition;
      this.columns = columns;
    }

    List<String> columns() {
      return List.of(columns.split(" ", -1));
    }
  }

  // A row is its values by column, where a missing value is NULL.
  private final List<Map<String, Object>> sourceRows = new ArrayList<>();
  private final List<Map<String, Object>> expectedRows = new ArrayList<>();
  private final List<String> columns = new ArrayList<>();
  private final List<String> history = new ArrayList<>();

  private Random random;
  private String writeMode;
  private Key key;
  private boolean filtered;
  private boolean hasLastUpdated;
  private int counter;

  /** Fifteen seeds in a row pair every write mode with every kind of key. */
  static IntStream seeds() {
    return IntStream.range(0, 15);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void theTargetHoldsWhatItsWriteModePromises(int seed) throws Exception {
    // Neighbouring seeds would begin with the same choices.
    random = new Random(new Random(seed).nextLong());
    writeMode = WRITE_MODES.get(seed % WRITE_MODES.size());
    key = Key.values()[seed % Key.values().length];
    filtered = random.nextBoolean();
    hasLastUpdated = random.nextInt(3) > 0;
    boolean throughModel = random.nextBoolean();
    boolean drifts = random.nextInt(3) > 0;
    int interruptedRound = random.nextBoolean() ? 0 : random.nextInt(2 * ROUNDS);
    if (random.nextInt(3) == 0) {
      lake = Lake.inBigQuery(GoogleStandIn.shared().bigQuery.newDataset(), temp);
    }
    history.add(
        "seed %s: %s, BigQuery %s, model %s"
            .formatted(seed, tableOptions(), lake != null, throughModel));
    createTable();
    for (int round = 0; round < ROUNDS; round++) {
      if (round == interruptedRound) {
        interruptedRun();
        changeRows();
      }
      history.add("-- run");
      Result result = throughModel ? run("run", model(modelText())) : run("extract", arguments());
      assertThat(result.exitCode()).as("%s%n%s", story(), result.err()).isZero();
      expectRun();
      assertTarget();
      if (drifts) {
        changeSchema();
      }
      changeRows();
    }
  }

  private Map<String, String> tableOptions() {
    Map<String, String> options = new LinkedHashMap<>();
    options.put("writeMode", writeMode);
    options.put("maxRowsPerPartition", "20");
    options.put("maxConnections", "2");
    if (filtered) {
      options.put("where", "qty < 7");
    }
    if (hasLastUpdated) {
      options.put("lastUpdatedColumn", "changed");
    }
    return options;
  }

  private String[] arguments() {
    return tableOptions().entrySet().stream()
        .map(option -> "--" + option.getKey() + "=" + option.getValue())
        .toArray(String[]::new);
  }

  private String modelText() {
    return tableOptions().entrySet().stream()
        .map(option -> option.getKey() + ": " + option.getValue())
        .collect(joining(", ", "steps: [{tables: t, ", "}]"));
  }

  /** Ends the run's connections after its first range. A run of one range may still succeed. */
  private void interruptedRun() throws SQLException {
    boolean succeeded =
        extractAndAfterRanges(
                1,
                () ->
                    sql(
                        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE"
                            + " datname = current_database() AND usename = 'reader'"),
                with(arguments(), "--retryCount=0"))
            .succeeded();
    history.add("-- interrupted run, succeeded: " + succeeded);
    if (succeeded) {
      expectRun();
      assertTarget();
    }
  }

  /** Applies one successful run to the expected rows. */
  private void expectRun() {
    List<Map<String, Object>> selected =
        sourceRows.stream()
            .filter(row -> !filtered || (row.get("qty") instanceof Long qty && qty < 7))
            .toList();
    if (!writeMode.equals("append")) {
      expectedRows.clear();
    }
    // An incremental append skips a row that equals the latest version of its key. With no key,
    // each stored row stands for one equal row of the source.
    List<String> stored = new ArrayList<>();
    if (hasLastUpdated) {
      Map<String, String> latest = new HashMap<>();
      expectedRows.forEach(row -> latest.put(text(row, key.columns()), text(row, columns)));
      stored.addAll(key == Key.NONE ? texts(expectedRows) : latest.values());
    }
    for (Map<String, Object> row : selected) {
      if (!stored.remove(text(row, columns))) {
        expectedRows.add(new HashMap<>(row));
      }
    }
  }

  private void assertTarget() throws SQLException {
    assertThat(files("SELECT " + String.join(", ", columns) + " FROM {t}"))
        .as(story())
        .containsExactlyInAnyOrderElementsOf(texts(expectedRows));
  }

  private void createTable() throws SQLException {
    columns.addAll(key.columns());
    columns.addAll(List.of("v", "qty", "changed", "extra"));
    execute("CREATE TABLE t (v text, qty int, changed bigint, extra int, " + key.definition + ")");
    insert(70);
    sql("ANALYZE t");
  }

  private void changeRows() throws SQLException {
    insert(1 + random.nextInt(6));
    for (int left = random.nextInt(12); left > 0; left--) {
      Map<String, Object> chosen = sourceRows.get(random.nextInt(sourceRows.size()));
      // A table with no key has duplicate rows, which change together.
      List<Map<String, Object>> rows = sourceRows.stream().filter(chosen::equals).toList();
      String where = " WHERE v = " + literal(chosen.get("v"));
      if (random.nextInt(3) == 0) {
        execute("DELETE FROM t" + where);
        sourceRows.removeAll(rows);
        continue;
      }
      Map<String, Object> changes = newValues();
      switch (random.nextInt(5)) {
        case 0 -> changes.putAll(newKey());
        // The next two are updates that forget the last-updated column, or change nothing.
        case 1 -> changes.remove("changed");
        case 2 -> changes = Map.of("v", chosen.get("v"));
        default -> {}
      }
      execute(
          changes.entrySet().stream()
              .map(change -> change.getKey() + " = " + literal(change.getValue()))
              .collect(joining(", ", "UPDATE t SET ", where)));
      for (Map<String, Object> row : rows) {
        row.putAll(changes);
      }
    }
  }

  private void insert(int count) throws SQLException {
    List<String> tuples = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      Map<String, Object> row = newValues();
      row.putAll(newKey());
      columns.stream()
          .filter(column -> column.startsWith("extra"))
          .forEach(column -> row.put(column, random.nextInt(100)));
      for (int copies = (key == Key.NONE && random.nextInt(5) == 0) ? 2 : 1; copies > 0; copies--) {
        sourceRows.add(new HashMap<>(row));
        tuples.add(
            columns.stream().map(name -> literal(row.get(name))).collect(joining(", ", "(", ")")));
      }
    }
    execute(
        "INSERT INTO t (%s) VALUES %s"
            .formatted(String.join(", ", columns), String.join(", ", tuples)));
  }

  private Map<String, Object> newValues() {
    Map<String, Object> values = new LinkedHashMap<>();
    values.put("v", "v" + ++counter);
    values.put("qty", random.nextInt(10) == 0 ? null : Long.valueOf(random.nextInt(10)));
    values.put("changed", random.nextInt(20) == 0 ? null : Integer.valueOf(counter));
    return values;
  }

  /** New keys fall between and around the existing ones. */
  private Map<String, Object> newKey() {
    int number = random.nextInt(-50, 50) * 1000 + counter;
    return switch (key) {
      case INTEGER, NONE -> Map.of("k", number);
      case COMPOSITE -> Map.of("j", random.nextInt(5), "k", "k" + number);
      case UUID -> Map.of("k", new UUID(random.nextLong(), random.nextLong()));
      case TEXT -> Map.of("k", List.of("a", "B", "ä", "o'").get(random.nextInt(4)) + number);
    };
  }

  private void changeSchema() throws SQLException {
    String last = columns.get(columns.size() - 1);
    String fresh = "extra" + ++counter;
    switch (random.nextInt(last.startsWith("extra") ? 5 : 3)) {
      case 0 -> execute("ALTER TABLE t ALTER qty TYPE bigint");
      case 1, 2 -> {
        Integer value = random.nextBoolean() ? null : Integer.valueOf(5);
        execute("ALTER TABLE t ADD " + fresh + " int DEFAULT " + literal(value));
        columns.add(fresh);
        sourceRows.forEach(row -> row.put(fresh, value));
      }
      case 3 -> {
        execute("ALTER TABLE t RENAME " + last + " TO " + fresh);
        columns.set(columns.size() - 1, fresh);
        Stream.concat(sourceRows.stream(), expectedRows.stream())
            .forEach(row -> row.put(fresh, row.remove(last)));
      }
      default -> {
        execute("ALTER TABLE t DROP " + last);
        columns.remove(last);
      }
    }
  }

  private void execute(String statement) throws SQLException {
    history.add(statement);
    sql(statement);
  }

  private String story() {
    return String.join("\n", history);
  }

  private List<String> texts(List<Map<String, Object>> rows) {
    return rows.stream().map(row -> text(row, columns)).toList();
  }

  private static String text(Map<String, Object> row, List<String> names) {
    return names.stream().map(name -> Objects.toString(row.get(name))).collect(joining("|"));
  }

  private static String literal(Object value) {
    return value == null ? "NULL" : "'" + value.toString().replace("'", "''") + "'";
  }
}
