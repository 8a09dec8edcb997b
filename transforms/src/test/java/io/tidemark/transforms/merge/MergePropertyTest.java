package io.tidemark.transforms.merge;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testkit.IcebergTables;
import io.tidemark.testkit.Lake;
import io.tidemark.testkit.google.GoogleStandIn;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.run.MemoryRuns;
import io.tidemark.transforms.run.MemorySource;
import io.tidemark.transforms.run.MemorySource.Row;
import io.tidemark.transforms.run.MemorySource.Written;
import io.tidemark.transforms.schema.SourceTable;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Random changes go through the merge of each kind of target, and through a model of it in memory.
 */
class MergePropertyTest {
  private static final List<List<String>> KEYS =
      List.of(List.of("id"), List.of("code"), List.of("id", "code"), List.of());
  private static final int ROUNDS = 5;

  private enum Mode {
    MIRROR,
    MIRROR_THAT_KEEPS_DELETED_ROWS,
    HISTORY
  }

  /** How the source's changes are found. With the cursor alone, only an insert may be backdated. */
  private enum Detection {
    GUARD,
    COMPARISON,
    CURSOR
  }

  @TempDir Path temp;
  private Random random;
  private List<String> key;
  private Mode mode;
  private Detection detection;
  private MemorySource source;
  private long nextId;
  private long idStep;

  /** The model: what the target should hold, oldest version first. */
  private final List<Row> expected = new ArrayList<>();

  static IntStream folderSeeds() {
    return IntStream.range(0, 36);
  }

  /** The stand-in is slower, so it gets every third combination. */
  static IntStream bigQuerySeeds() {
    return IntStream.range(0, 12).map(index -> 3 * index + index % 3);
  }

  @ParameterizedTest
  @MethodSource("folderSeeds")
  void aFolderFollowsTheModel(int seed) throws Exception {
    check(seed, Lake.on(Lake.Kind.LOCAL, temp), true);
  }

  @ParameterizedTest
  @MethodSource("bigQuerySeeds")
  void bigQueryFollowsTheModel(int seed) throws Exception {
    check(seed, Lake.inBigQuery(GoogleStandIn.shared().bigQuery.newDataset(), temp), false);
  }

  @ParameterizedTest
  @MethodSource("folderSeeds")
  void icebergFollowsTheModel(int seed) throws Exception {
    check(seed, IcebergTables.in(Lake.on(Lake.Kind.LOCAL, temp), temp), true);
  }

  private void check(int seed, Lake lake, boolean resumes) throws Exception {
    // The 36 seeds are the combinations of these three.
    detection = Detection.values()[seed % 3];
    key = KEYS.get(seed / 3 % 4);
    mode = Mode.values()[seed / 12];
    random = new Random(seed * 7919L);
    idStep = random.nextBoolean() ? 1 : 1L << 40;
    nextId = -300 * idStep;
    source =
        new MemorySource(
            key,
            detection == Detection.COMPARISON
                ? SourceTable.Writes.PER_ROW_DENIED
                : SourceTable.Writes.PER_ROW,
            random.nextInt(4) > 0);
    // Enough rows for several buckets of keys.
    IntStream.range(0, 700).forEach(i -> insert());
    source.nextTransaction++;

    if (resumes && random.nextBoolean()) {
      source.brokenRange = 2;
      assertThat(MemoryRuns.extract(source, lake, options()).status())
          .isEqualTo(TableReport.Status.FAILED);
      source.brokenRange = -1;
      change();
    }
    for (int round = 0; round < ROUNDS; round++) {
      TableReport report = MemoryRuns.extract(source, lake, options());

      String where =
          "%s by %s with the key %s, round %s: %s"
              .formatted(mode, detection, key, round, report.message());
      assertThat(report.status()).as(where).isEqualTo(TableReport.Status.COMMITTED);
      assertThat(List.of(report.rowsStored(), report.rowsDeleted()))
          .as(where)
          .isEqualTo(advanceModel());
      assertThat(MemoryRuns.stored(lake))
          .as(where)
          .isEqualTo(
              expected.stream().map(row -> row.text(MemorySource.COLUMNS)).sorted().toList());
      change();
    }
  }

  private List<String> options() {
    return List.of(
        "--lastUpdatedColumn=changed",
        "--guardEvery=" + (detection == Detection.CURSOR ? "never" : "run"),
        mode == Mode.HISTORY ? "--writeMode=append" : "--writeMode=merge",
        mode == Mode.MIRROR_THAT_KEEPS_DELETED_ROWS
            ? "--detectDeletes=false"
            : "--coalesce=" + (random.nextInt(4) == 0));
  }

  /** Makes one transaction. Some rounds change nothing, and some remove most rows. */
  private void change() {
    int changes = List.of(0, 3, 30, 30, 400).get(random.nextInt(5));
    boolean mostlyDeletes = random.nextInt(5) == 0;
    for (int i = 0; i < changes && !source.rows.isEmpty(); i++) {
      int position = random.nextInt(source.rows.size());
      Row row = source.rows.get(position).row();
      long changed =
          detection == Detection.CURSOR || random.nextBoolean()
              ? source.nextTransaction
              : row.changed();
      switch (mostlyDeletes ? 0 : random.nextInt(5)) {
        case 0 -> source.rows.remove(position);
        case 1 ->
            source.rows.set(position, written(new Row(row.id(), row.code(), amount(), changed)));
        // A write that changes no value.
        case 2 -> source.rows.set(position, written(row));
        case 3 ->
            bringBack(expected.isEmpty() ? row : expected.get(random.nextInt(expected.size())));
        default -> insert();
      }
    }
    source.nextTransaction++;
  }

  private void insert() {
    nextId += idStep;
    boolean backdated =
        random.nextBoolean()
            && (detection != Detection.CURSOR || (mode == Mode.MIRROR && !key.isEmpty()));
    source.rows.add(
        written(
            new Row(
                nextId,
                "é'" + Long.toHexString(nextId),
                amount(),
                backdated ? random.nextInt(50) : source.nextTransaction)));
  }

  /** Inserts a row that the target holds: a deleted key again or, with no key, a duplicate. */
  private void bringBack(Row row) {
    if (key.isEmpty() || source.rows.stream().noneMatch(each -> each.row().id() == row.id())) {
      source.rows.add(
          written(
              detection == Detection.CURSOR
                  ? new Row(row.id(), row.code(), row.amount(), source.nextTransaction)
                  : row));
    }
  }

  private String amount() {
    return random.nextInt(4) == 0 ? null : Integer.toString(random.nextInt(3));
  }

  private Written written(Row row) {
    return new Written(row, source.nextTransaction);
  }

  /** Brings the model up to date, and returns how many rows that stored and how many it deleted. */
  private List<Long> advanceModel() {
    List<Row> now = source.rows.stream().map(Written::row).toList();
    if (key.isEmpty()) {
      List<Row> fresh = new ArrayList<>(now);
      if (mode == Mode.HISTORY) {
        expected.forEach(fresh::remove);
      } else {
        expected.clear();
      }
      expected.addAll(fresh);
      return List.of((long) fresh.size(), 0L);
    }
    Map<Long, Row> latest =
        expected.stream().collect(Collectors.toMap(Row::id, row -> row, (older, newer) -> newer));
    List<Row> fresh = now.stream().filter(row -> !row.equals(latest.get(row.id()))).toList();
    long before = expected.size();
    if (mode == Mode.MIRROR) {
      Set<Long> present = now.stream().map(Row::id).collect(Collectors.toSet());
      expected.removeIf(row -> !present.contains(row.id()));
    }
    long deleted = before - expected.size();
    if (mode != Mode.HISTORY) {
      fresh.forEach(row -> expected.remove(latest.get(row.id())));
    }
    expected.addAll(fresh);
    return List.of((long) fresh.size(), deleted);
  }
}
