package io.tidemark.transforms.sink.directory;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.options.Compression;
import io.tidemark.testkit.Folders;
import io.tidemark.testkit.Lake;
import io.tidemark.transforms.batch.ColumnBatch;
import io.tidemark.transforms.batch.LongVector;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.google.GoogleAccess;
import io.tidemark.transforms.maintenance.Compaction;
import io.tidemark.transforms.parquet.BatchWriter;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.sink.CommitConflictException;
import io.tidemark.transforms.sink.FileChanges;
import io.tidemark.transforms.sink.PendingCommit;
import io.tidemark.transforms.sink.Target;
import io.tidemark.transforms.sink.TargetState;
import io.tidemark.transforms.sink.Transaction;
import io.tidemark.transforms.store.FolderStore;
import io.tidemark.transforms.store.ObjectStore;
import io.tidemark.transforms.store.Store;
import io.tidemark.transforms.store.Stores;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Strikes every call that a folder makes to its store, in every kind of commit, with a crash, an
 * error or a rival.
 */
abstract class CommitTest {

  private static final TableSchema SCHEMA =
      new TableSchema(List.of(new Column("id", ColumnType.of(ColumnType.Kind.INT64), "id")));

  /** Stands for the rows of a folder on which a reader fails. */
  private static final List<Long> UNREADABLE = List.of(-1L);

  /** What the commit under test does to a table that holds the rows 1 and 2. */
  enum Shape {
    FIRST(List.of(), List.of(3L, 4L)),
    APPEND(List.of(1L, 2L), List.of(1L, 2L, 3L, 4L)),
    OVERWRITE(List.of(1L, 2L), List.of(3L, 4L)),
    REWRITE_ONE(List.of(1L, 2L), List.of(2L, 3L, 4L));

    @SuppressWarnings("ImmutableEnumChecker")
    final List<Long> before;

    @SuppressWarnings("ImmutableEnumChecker")
    final List<Long> after;

    Shape(List<Long> before, List<Long> after) {
      this.before = before;
      this.after = after;
    }
  }

  @TempDir Path temp;
  private final Lake.Kind kind;
  private Lake lake;
  private Stores stores;
  private Store store;
  private long expected;

  CommitTest(Lake.Kind kind) {
    this.kind = kind;
  }

  private Target target(Store through) {
    return new DirectoryOutput(stores, through).target("t");
  }

  private DataFile stage(long planned, String runId, long run, long id) throws IOException {
    DataFile file = DataFile.named("s", run, 0);
    BatchWriter writer =
        new BatchWriter(
            SCHEMA,
            store.create(target(store).staging().folder(planned, runId) + "/" + file.name()),
            1,
            Compression.SNAPPY);
    writer.write(new ColumnBatch(List.of(LongVector.constant(id)), 1));
    return file.holding(1, writer.finish(), null);
  }

  private static PendingCommit change(List<DataFile> added, List<DataFile> removed) {
    FileChanges files = FileChanges.of(added, removed);
    return new PendingCommit(
        SCHEMA,
        Map.of(),
        Map.of(),
        List.of(),
        removed.size() == 1 ? files.keepingRemoved() : files);
  }

  private void openNewLake() throws IOException {
    lake = Lake.on(kind, temp);
    stores =
        Stores.of(
            List.of(lake.location()),
            () ->
                GoogleAccess.of(
                    PipelineOptionsFactory.fromArgs(lake.options().toArray(String[]::new))
                        .as(PipelineOptions.class)));
    store = FaultyStore.at(-1, stores.at(lake.location()), () -> {});
  }

  private PendingCommit prepare(Shape shape) throws IOException {
    openNewLake();
    expected = shape.before.isEmpty() ? 0 : 1;
    if (expected == 1) {
      new Transaction(target(store), 0, "base")
          .commit(change(List.of(stage(0, "base", 1, 1), stage(0, "base", 1, 2)), List.of()));
    }
    List<DataFile> stored = target(store).state().files();
    return change(
        List.of(
            stage(expected, "ours", shape == Shape.REWRITE_ONE ? 1 : expected + 1, 3),
            stage(expected, "ours", expected + 1, 4)),
        stored.stream()
            .limit(shape == Shape.OVERWRITE ? 2 : shape == Shape.REWRITE_ONE ? 1 : 0)
            .toList());
  }

  /**
   * Returns what the reader sees whom the promise is made to: on an object store, one of the latest
   * file list.
   */
  private List<Long> visible() throws IOException, SQLException {
    Path root = lake.files();
    if (store instanceof FolderStore) {
      List<Path> files = Folders.parquetFiles(root.resolve("t"));
      return files.stream().anyMatch(file -> file.toString().endsWith("in-progress.parquet"))
          ? UNREADABLE
          : ids(files);
    }
    List<Path> lists = Folders.tree(root.resolve("_tidemark/tables/t/manifest"));
    return lists.isEmpty()
        ? List.of()
        : ids(
            Files.readAllLines(lists.get(lists.size() - 1)).stream()
                .map(line -> root.resolve(line.substring(lake.location().length() + 1)))
                .toList());
  }

  private static List<Long> ids(List<Path> files) throws SQLException {
    return numbers("id", files);
  }

  private static List<Long> numbers(String expression, List<Path> files) throws SQLException {
    if (files.isEmpty()) {
      return List.of();
    }
    try (Connection duck = DriverManager.getConnection("jdbc:duckdb:");
        Statement statement = duck.createStatement();
        ResultSet rows =
            statement.executeQuery(
                files.stream()
                    .map(Path::toString)
                    .collect(
                        joining(
                            "','",
                            "SELECT " + expression + " FROM read_parquet(['",
                            "']) ORDER BY 1")))) {
      List<Long> ids = new ArrayList<>();
      while (rows.next()) {
        ids.add(rows.getLong(1));
      }
      return ids;
    }
  }

  private void assertSettled(List<Long> ids) throws Exception {
    TargetState state = target(store).state();
    assertThat(visible()).isEqualTo(ids);
    assertThat(state.published()).isTrue();
    assertThat(state.losses()).isEmpty();
    assertThat(state.foreign()).isEmpty();
  }

  private interface Trial {
    /** Returns whether the moment came. */
    boolean run(int moment, PendingCommit change) throws Exception;
  }

  private void atEveryMoment(Shape shape, Trial trial) throws Exception {
    // HDFS is slow to set up, so it is struck only after each change, and not also before the next.
    int step = kind == Lake.Kind.HDFS ? 2 : 1;
    int moment = step - 1;
    while (trial.run(moment, prepare(shape))) {
      moment += step;
    }
    assertThat(moment).isGreaterThan(store instanceof ObjectStore ? 12 : 20);
  }

  @ParameterizedTest
  @EnumSource
  void aCrashShowsAllOrNothingAndTheNextWriterFinishes(Shape shape) throws Exception {
    atEveryMoment(
        shape,
        (moment, change) -> {
          try {
            new Transaction(
                    target(
                        FaultyStore.at(
                            moment,
                            store,
                            () -> {
                              throw new FaultyStore.Crash();
                            })),
                    expected,
                    "ours")
                .commit(change);
            return false;
          } catch (FaultyStore.Crash crash) {
            boolean committed = target(store).state().entry() > expected;
            assertThat(visible())
                .isIn(
                    !committed
                        ? List.of(shape.before)
                        : store instanceof ObjectStore
                            ? List.of(shape.before, shape.after)
                            : List.of(shape.before, shape.after, UNREADABLE));
            target(store).prepareToWrite();
            assertSettled(committed ? shape.after : shape.before);
            new Transaction(target(store), expected, "ours").commit(change);
            assertSettled(shape.after);
            return true;
          }
        });
  }

  @ParameterizedTest
  @EnumSource
  void afterAnErrorOfUnknownOutcomeNothingCommittedIsDeleted(Shape shape) throws Exception {
    atEveryMoment(
        shape,
        (moment, change) -> {
          AtomicBoolean struck = new AtomicBoolean();
          try {
            new Transaction(
                    target(
                        FaultyStore.at(
                            moment,
                            store,
                            () -> {
                              struck.set(true);
                              throw new TidemarkException("The reply was lost.");
                            })),
                    expected,
                    "ours")
                .commit(change);
            assertSettled(shape.after);
          } catch (TidemarkException e) {
            new Transaction(target(store), expected, "ours").abandon();
            target(store).prepareToWrite();
            assertSettled(target(store).state().entry() > expected ? shape.after : shape.before);
          }
          return struck.get();
        });
  }

  @ParameterizedTest
  @EnumSource
  void aStalledCommitHarmsNothingThatOthersDidMeanwhile(Shape shape) throws Exception {
    atEveryMoment(
        shape,
        (moment, change) -> {
          AtomicBoolean stalled = new AtomicBoolean();
          Runnable rival =
              () -> {
                stalled.set(true);
                try {
                  target(store).prepareToWrite();
                  TargetState state = target(store).state();
                  new Transaction(target(store), state.entry(), "rival")
                      .commit(
                          change(
                              List.of(stage(state.entry(), "rival", state.entry() + 1, 9)),
                              state.files()));
                } catch (IOException e) {
                  throw new UncheckedIOException(e);
                }
              };
          try {
            new Transaction(target(FaultyStore.at(moment, store, rival)), expected, "ours")
                .commit(change);
            assertThat(new Transaction(target(store), expected, "ours").conflict()).isEmpty();
          } catch (CommitConflictException e) {
            assertThat(e).hasMessageContaining("rival");
          }
          assertSettled(stalled.get() ? List.of(9L) : shape.after);
          return stalled.get();
        });
  }

  @ParameterizedTest
  @EnumSource
  void aCommitThatRunsTwiceAtOnceHappensOnce(Shape shape) throws Exception {
    atEveryMoment(
        shape,
        (moment, change) -> {
          AtomicBoolean repeated = new AtomicBoolean();
          new Transaction(
                  target(
                      FaultyStore.at(
                          moment,
                          store,
                          () -> {
                            repeated.set(true);
                            new Transaction(target(store), expected, "ours").commit(change);
                          })),
                  expected,
                  "ours")
              .commit(change);
          assertThat(target(store).state().entry()).isEqualTo(expected + 1);
          assertSettled(shape.after);
          return repeated.get();
        });
  }

  @Test
  void anUpgradeFromFormatOneSurvivesACrashAtEveryStep() throws Exception {
    Path fixture = Path.of("../pipelines/src/test/resources/format-1/lake");
    boolean crashed = true;
    for (int moment = 0; crashed; moment++) {
      openNewLake();
      for (Path file : Folders.tree(fixture).stream().filter(Files::isRegularFile).toList()) {
        store.overwrite(fixture.relativize(file).toString(), Files.readAllBytes(file));
      }
      try {
        Compaction.run(
            new DirectoryOutput(
                stores,
                FaultyStore.at(
                    moment,
                    store,
                    () -> {
                      throw new FaultyStore.Crash();
                    })),
            "history",
            "first");
        crashed = false;
        assertThat(moment).isGreaterThan(12);
      } catch (FaultyStore.Crash crash) {
        Compaction.run(new DirectoryOutput(stores, store), "history", "second");
      }
      TargetState state = new DirectoryOutput(stores, store).target("history").state();
      assertThat(state.problems()).isEmpty();
      assertThat(state.entry()).isEqualTo(3);
      assertThat(state.sources().get("public.t").change().watermark())
          .isEqualTo("2025-02-01T00:00:00Z");
      Path folder = lake.files().resolve("history");
      assertThat(Folders.tree(folder)).hasSize(2);
      assertThat(numbers("10 * _tidemark_run + id", Folders.parquetFiles(folder)))
          .containsExactly(11L, 12L, 21L);
    }
  }
}
