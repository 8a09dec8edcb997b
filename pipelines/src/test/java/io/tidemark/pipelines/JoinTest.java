package io.tidemark.pipelines;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import io.tidemark.testkit.google.BigQuery;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** DuckDB, BigQuery and the Beam runner give the rows that a plain loop over the inputs gives. */
@OnDirectRunner
class JoinTest extends DatabaseTest {
  private static final int JOINS = 8;

  @RegisterExtension final Warehouse warehouse = new Warehouse();

  private record Input(int table, boolean required, boolean broadcast) {}

  /** A key of each row, by table; a row's id is its position. */
  private final List<List<List<Integer>>> keys = new ArrayList<>();

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void allThreeWaysAgree(long seed) throws Exception {
    Random random = new Random(seed);
    lake = null;
    for (String type : List.of("int", "bigint", "numeric(9, 2)", "smallint")) {
      List<List<Integer>> rows =
          Stream.generate(() -> Arrays.asList(value(random, 5), value(random, 2)))
              .limit(keys.size() == 3 ? seed - 1 : 12)
              .toList();
      sql("CREATE TABLE t%s (id int, a %s, b text)".formatted(keys.size(), type));
      for (int id = 0; id < rows.size(); id++) {
        sql(
            "INSERT INTO t%s VALUES (%s, %s, %s)"
                .formatted(keys.size(), id, rows.get(id).get(0), rows.get(id).get(1)));
      }
      keys.add(rows);
    }
    StringBuilder text =
        new StringBuilder(
            "engineDataset: bigquery:%s.%s\nsteps:\n  - {tables: public.*, store: false}\n"
                .formatted(BigQuery.PROJECT, warehouse.dataset));
    Map<String, List<String>> expected = new TreeMap<>();
    for (int join = 0; join < JOINS; join++) {
      List<Input> inputs =
          Stream.generate(
                  () -> new Input(random.nextInt(4), random.nextBoolean(), random.nextInt(3) == 0))
              .limit(2 + random.nextInt(2))
              .toList();
      boolean nullSafe = random.nextBoolean();
      boolean byCondition = inputs.size() == 2 && !nullSafe && random.nextBoolean();
      int width = byCondition ? 1 : 1 + random.nextInt(2);
      for (String engine : List.of("duckdb", "bigquery", "beam")) {
        expected.put(engine + join, byLoop(inputs, width, nullSafe));
        text.append(
            "  - {engine: %s, targetName: %s, join: {%s, inputs: [%s], select: [%s]}}\n"
                .formatted(
                    engine,
                    engine + join,
                    byCondition ? "on: i0.a = i1.a" : "nullSafe: " + nullSafe,
                    each(
                        inputs,
                        i ->
                            "{table: t%s, as: i%s, required: %s, broadcast: %s%s}"
                                .formatted(
                                    inputs.get(i).table(),
                                    i,
                                    inputs.get(i).required(),
                                    inputs.get(i).broadcast(),
                                    byCondition ? "" : width == 1 ? ", key: a" : ", key: [a, b]")),
                    each(inputs, i -> "i%1$s.id AS id%1$s".formatted(i))));
      }
    }
    assertThat(
            run(
                    "run",
                    model(
                        text.toString(),
                        warehouse.google.options().get(0),
                        warehouse.google.options().get(2)))
                .succeeded()
                .out())
        .contains("in bigquery", "because bigquery declined it", "buckets by key");
    for (Map.Entry<String, List<String>> result : expected.entrySet()) {
      assertThat(files("SELECT COLUMNS('^id') FROM {" + result.getKey() + "}"))
          .as("%s of%n%s", result.getKey(), text)
          .containsExactlyInAnyOrderElementsOf(result.getValue());
    }
  }

  private static Integer value(Random random, int bound) {
    return random.nextInt(5) == 0 ? null : random.nextInt(bound);
  }

  private static String each(List<Input> inputs, IntFunction<String> text) {
    return IntStream.range(0, inputs.size()).mapToObj(text).collect(joining(", "));
  }

  /** Each group of rows that match gives its product, if it has every required input. */
  private List<String> byLoop(List<Input> inputs, int width, boolean nullSafe) {
    Map<Object, List<List<String>>> groups = new HashMap<>();
    for (int i = 0; i < inputs.size(); i++) {
      List<List<Integer>> rows = keys.get(inputs.get(i).table());
      for (int id = 0; id < rows.size(); id++) {
        List<Integer> key = rows.get(id).subList(0, width);
        groups
            .computeIfAbsent(
                (nullSafe || !key.contains(null)) ? key : new Object(),
                none -> Stream.<List<String>>generate(ArrayList::new).limit(inputs.size()).toList())
            .get(i)
            .add(Integer.toString(id));
      }
    }
    return groups.values().stream()
        .filter(
            group ->
                IntStream.range(0, inputs.size())
                    .noneMatch(i -> inputs.get(i).required() && group.get(i).isEmpty()))
        .flatMap(
            group ->
                Lists.cartesianProduct(
                    group.stream().map(ids -> ids.isEmpty() ? List.of("null") : ids).toList())
                    .stream())
        .map(ids -> String.join("|", ids))
        .toList();
  }
}
