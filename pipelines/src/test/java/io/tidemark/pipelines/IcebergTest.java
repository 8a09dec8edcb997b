package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableList;
import io.tidemark.testkit.Folders;
import io.tidemark.testkit.IcebergTables;
import io.tidemark.testkit.Lake;
import io.tidemark.testkit.google.GoogleStandIn;
import io.tidemark.transforms.plan.RunResult;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expressions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What is particular to Iceberg tables. */
class IcebergTest extends DatabaseTest {
  private static final String[] MERGE = {"--writeMode=merge", "--maxRowsPerPartition=500"};
  private static final String ROWS = "SELECT id, v FROM %s ORDER BY id";

  @RegisterExtension final IcebergLake iceberg = new IcebergLake();

  @BeforeEach
  void createTable() throws SQLException {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, v text, changed int DEFAULT 1)",
        "INSERT INTO t SELECT g, md5(g::text) FROM generate_series(1, 1000) g");
  }

  private Table table() throws IOException {
    return IcebergTables.load(iceberg.store, "t");
  }

  private List<FileScanTask> tasks() throws IOException {
    return ImmutableList.copyOf(table().newScan().planFiles());
  }

  private List<String> dataFiles() throws IOException {
    return tasks().stream().map(task -> task.file().location()).toList();
  }

  private void assertEqualToSource() throws SQLException {
    assertThat(files(ROWS.formatted("{t}"))).isEqualTo(source(ROWS.formatted("t")));
  }

  @ParameterizedTest
  @EnumSource
  void aMergeAddsPositionDeletesAndRewritesNoFile(Lake.Kind kind) throws Exception {
    iceberg.store = Lake.on(kind, temp);
    lake = IcebergTables.in(iceberg.store, temp);
    extract(MERGE);
    List<String> loaded = dataFiles();

    for (int round = 1; round <= 2; round++) {
      sql(
          "UPDATE t SET v = 'new' WHERE id IN (%s, 90%1$s)".formatted(round),
          "DELETE FROM t WHERE id = 1" + round);
      extract(MERGE);
      assertEqualToSource();
    }

    assertThat(dataFiles()).containsAll(loaded);
    assertThat(tasks().stream().flatMap(task -> task.deletes().stream()))
        .allMatch(file -> file.content() == FileContent.POSITION_DELETES)
        .map(DeleteFile::recordCount)
        .containsExactlyInAnyOrder(4L, 2L);
    run("verify", MERGE).succeeded();
    assertThat(onOutput("status").succeeded().out()).contains("998");
    assertThat(onOutput("profile", "--tables=t").succeeded().out()).contains("998");
  }

  @Test
  void theKeyTheCommentsAndTheBoundsAreInTheMetadata() throws Exception {
    sql("COMMENT ON TABLE t IS 'Things'", "COMMENT ON COLUMN t.v IS 'A value'");

    extract(MERGE);

    assertThat(table().schema().identifierFieldNames()).containsExactly("id");
    assertThat(table().schema().findField("v").doc()).isEqualTo("A value");
    assertThat(table().properties()).containsEntry("comment", "Things");
    assertThat(table().newScan().filter(Expressions.equal("id", 700)).planFiles()).hasSize(1);
  }

  @Test
  void aSchemaChangeThatIcebergAllowsRewritesNothing() throws Exception {
    sql(
        "ALTER TABLE t ADD tags int[] DEFAULT '{1,NULL}', ADD price numeric(9,2) DEFAULT -1.5, ADD"
            + " gone text DEFAULT 'x'");
    extract(MERGE);
    List<String> loaded = dataFiles();
    sql(
        "ALTER TABLE t ALTER id TYPE bigint, ALTER tags TYPE bigint[], ALTER price TYPE"
            + " numeric(24,2), DROP gone, ADD more int",
        "ALTER TABLE t RENAME v TO w",
        "UPDATE t SET more = 1 WHERE id = 5");

    assertThat(extract(MERGE).number("rowsStored")).isOne();

    assertThat(dataFiles()).containsAll(loaded);
    assertThat(files("SELECT id, w, tags[1], price, more FROM {t} ORDER BY id"))
        .isEqualTo(source("SELECT id, w, tags[1], price, more FROM t ORDER BY id"));
    run("verify", MERGE).succeeded();
  }

  @Test
  void anExcludedColumnLeavesTheCurrentFiles() throws Exception {
    extract(MERGE);

    extract(with(MERGE, "--excludeColumns=v"));

    for (String file : dataFiles()) {
      assertThat(files("SELECT name FROM parquet_schema('%s')".formatted(file)))
          .contains("id")
          .doesNotContain("v");
    }
    assertThat(files("SELECT count(*) FROM {t}")).containsExactly("1000");
  }

  @Test
  void manySmallMergesLeaveFewFilesAndSnapshots() throws Exception {
    extract(MERGE);

    for (int round = 0; round < 125; round++) {
      sql("UPDATE t SET v = 'round %s' WHERE id = %s".formatted(round, 1 + round * 37 % 100));
      extract(MERGE);
    }

    assertEqualToSource();
    assertThat(dataFiles()).hasSizeLessThan(12);
    List<Snapshot> snapshots = ImmutableList.copyOf(table().snapshots());
    assertThat(snapshots).hasSizeBetween(100, 120);
    Set<String> needed = new HashSet<>();
    // What a snapshot has removed goes when that snapshot expires.
    snapshots.get(0).removedDataFiles(table().io()).forEach(file -> needed.add(file.location()));
    snapshots.get(0).removedDeleteFiles(table().io()).forEach(file -> needed.add(file.location()));
    Table table = table();
    for (Snapshot snapshot : snapshots) {
      for (FileScanTask task : table.newScan().useSnapshot(snapshot.snapshotId()).planFiles()) {
        needed.add(task.file().location());
        task.deletes().forEach(file -> needed.add(file.location()));
      }
    }
    assertThat(Folders.tree(iceberg.store.files().resolve("t/data")))
        .filteredOn(Files::isRegularFile)
        .map(Path::toString)
        .filteredOn(file -> !needed.contains(file))
        .isEmpty();
    assertThat(Folders.tree(iceberg.store.files().resolve("t/metadata")))
        .filteredOn(file -> file.toString().endsWith(".json"))
        .hasSize(101);
  }

  @Test
  void compactFoldsTheDeletesAndRollbackAndResetCanBeUndone() throws Exception {
    extract(MERGE);
    List<String> first = source(ROWS.formatted("t"));
    sql("DELETE FROM t WHERE id % 10 = 0", "ALTER TABLE t ADD more int");
    extract(MERGE);

    onOutput("compact").succeeded();
    assertThat(tasks()).singleElement().satisfies(task -> assertThat(task.deletes()).isEmpty());
    assertThat(table().currentSnapshot().operation()).isEqualTo("replace");
    assertEqualToSource();

    onOutput("rollback", "--tables=t", "--toRun=1").succeeded();
    assertThat(files(ROWS.formatted("{t}"))).isEqualTo(first);
    assertThat(table().schema().findField("more")).isNull();
    assertThat(extract(MERGE).number("rowsDeleted")).isEqualTo(100);

    onOutput("reset", "--tables=t").succeeded();
    assertThat(tasks()).isEmpty();
    onOutput("rollback", "--tables=t").succeeded();
    assertEqualToSource();
    onOutput("reset", "--tables=t").succeeded();
    assertThat(extract(BY_CHANGED).number("rowsStored")).isEqualTo(900);
    assertEqualToSource();
  }

  @Test
  void aLoadThatLosesItsSnapshotIsResumedAndLeavesNothingBehind() throws Exception {
    RunResult result = extractAndLoseTheSnapshot();

    assertThat(result.tables().get(0).rowsResumed()).isPositive();
    assertEqualToSource();
    assertThat(Folders.tree(iceberg.store.files().resolve("t/data")))
        .filteredOn(Files::isRegularFile)
        .map(Path::toString)
        .hasSameElementsAs(dataFiles());
  }

  @Test
  void aModelSeesTheCurrentRowsAndStoresItsResult() throws Exception {
    String text =
        """
        steps:
          - tables: t
            writeMode: merge
          - sql: SELECT count(*) AS n, max(v) AS top FROM t
            memoryTable: total
            targetName: total
        """;
    run("run", model(text)).succeeded();
    sql("DELETE FROM t WHERE id < 11", "UPDATE t SET v = 'z' WHERE id = 11");

    run("run", model(text)).succeeded();

    assertThat(files("SELECT n, top FROM {total}")).containsExactly("990|z");
  }

  @Test
  void whatIsNotTidemarksIcebergTableIsRefused() throws Exception {
    sql("CREATE TABLE u (LIKE t)");
    extract("--output=" + iceberg.store.location(), "--tables=u");
    extract(MERGE);
    Path metadata = iceberg.store.files().resolve("t/metadata/v1.metadata.json");
    Files.writeString(metadata, Files.readString(metadata).replace("tidemark.state", "other"));

    run("extract", MERGE).failed(1, "did not write");
    run("extract", "--tables=u").failed(1, "did not write");

    assertEqualToSource();
  }

  @Test
  void aLostFileIsNamedAndFetchedAgainOnRequest() throws Exception {
    extract(MERGE);
    Files.delete(Path.of(dataFiles().get(0)));

    run("extract", MERGE).failed(1, "lacks committed data", "--forceFullLoad");
    assertThat(extract(with(MERGE, "--forceFullLoad")).number("rowsStored")).isEqualTo(500);

    assertEqualToSource();
  }

  @Test
  void aCommitLeavesTheFilesThatAnotherEngineIsWriting() throws Exception {
    extract(MERGE);
    Path data = iceberg.store.files().resolve("t/data");
    List<Path> others =
        List.of(
            Files.createFile(data.resolve("00002-7-task-0-00001.parquet")),
            Files.createFile(data.resolve("2-other.parquet")));
    sql("DELETE FROM t WHERE id = 1");

    extract(MERGE);

    assertThat(others).allMatch(Files::exists);
  }

  @Test
  void compactDropsTheOldVersionsOfAHistoryThatDoesNotRetainThem() throws Exception {
    String[] history = {BY_CHANGED, "--retainHistory=false"};
    extract(history);
    sql("UPDATE t SET v = 'new', changed = 2 WHERE id < 4");
    extract(history);
    assertThat(table().currentSnapshot().operation()).isEqualTo("append");

    onOutput("compact").succeeded();

    assertEqualToSource();
    assertThat(table().currentSnapshot().operation()).isEqualTo("overwrite");
  }

  @Test
  void aCopiedTableIsRefusedBecauseItsMetadataNamesTheFilesOfTheOriginal() throws Exception {
    extract(MERGE);
    Lake elsewhere = Lake.on(Lake.Kind.LOCAL, Files.createDirectory(temp.resolve("copy")));
    Path copy = elsewhere.files();
    Folders.copy(iceberg.store.files(), copy);
    List<Path> before = Folders.tree(copy.resolve("t"));
    String refusal = "was written at " + iceberg.store.location() + "/t";
    Lake original = lake;
    lake = IcebergTables.in(elsewhere, temp);

    run("extract", MERGE).failed(1, refusal);
    run("extract", with(MERGE, "--forceFullLoad")).failed(1, refusal);
    onOutput("compact").failed(1, refusal);
    onOutput("reset", "--tables=t").failed(1, refusal);
    onOutput("rollback", "--tables=t").failed(1, refusal);

    assertThat(Folders.tree(copy.resolve("t"))).isEqualTo(before);
    lake = original;
    assertEqualToSource();
  }

  @Test
  void theTablesOwnPropertiesDecideWhichSnapshotsExpire() throws Exception {
    extract(MERGE);
    Path metadata = iceberg.store.files().resolve("t/metadata/v1.metadata.json");
    String properties =
        """
        "history.expire.max-snapshot-age-ms":"1","history.expire.min-snapshots-to-keep":"4","tidemark.state"\
        """;
    Files.writeString(
        metadata, Files.readString(metadata).replace("\"tidemark.state\"", properties));

    for (int id = 1; id <= 5; id++) {
      sql("DELETE FROM t WHERE id = " + id);
      extract(MERGE);
    }

    assertThat(table().snapshots()).hasSize(4);
    assertEqualToSource();
  }

  @Test
  void aDeleteFileHasTheColumnsThatIcebergSpecifies() throws Exception {
    extract(MERGE);
    sql("DELETE FROM t WHERE id IN (2, 5)");

    extract(MERGE);

    String file =
        tasks().stream().flatMap(task -> task.deletes().stream()).toList().get(0).location();
    assertThat(
            files(
                "SELECT name, repetition_type, field_id FROM parquet_schema('%s') WHERE type IS NOT NULL"
                    .formatted(file)))
        .containsExactly("file_path|REQUIRED|2147483546", "pos|REQUIRED|2147483545");
    assertThat(files("SELECT pos FROM '%s'".formatted(file))).containsExactly("1", "4");
    assertEqualToSource();
  }

  @Test
  void aModelsDescriptionAndOwnersAreTableProperties() throws Exception {
    sql("COMMENT ON TABLE t IS 'Things'");
    String step = "steps: [{tables: t, writeMode: merge, entity: {%s}}]";

    run(
            "run",
            model(
                step.formatted(
                    "description: All things, dataOwner: Data <d@example.com>, support: Desk"
                        + " <s@example.com>")))
        .succeeded();

    assertThat(table().properties())
        .containsEntry("comment", "All things")
        .containsEntry("owner", "Data <d@example.com>")
        .containsEntry("tidemark.support", "Desk <s@example.com>");

    run("run", model(step.formatted("dataOwner: Shop <o@example.com>"))).succeeded();

    assertThat(table().properties())
        .containsEntry("comment", "Things")
        .containsEntry("owner", "Shop <o@example.com>")
        .doesNotContainKey("tidemark.support");
  }

  @Test
  void aSnapshotOfAHistoryIsAFolderOfItsLatestRows() throws Exception {
    extract(BY_CHANGED);
    sql(
        "ALTER TABLE t RENAME v TO w",
        "ALTER TABLE t ALTER id TYPE bigint",
        "UPDATE t SET w = 'new', changed = 2 WHERE id < 4");
    extract(BY_CHANGED);

    onOutput("snapshot", "--to=" + output).succeeded();

    lake = null;
    assertThat(files("SELECT id, w FROM {t} ORDER BY id"))
        .isEqualTo(source("SELECT id, w FROM t ORDER BY id"));
  }

  @Test
  void aMergeFetchesOnlyTheColumnsThatItComparesOfARemoteFile() throws Exception {
    iceberg.store = Lake.on(Lake.Kind.GCS, temp);
    lake = IcebergTables.in(iceberg.store, temp);
    sql(
        "DROP TABLE t",
        "CREATE TABLE t (gone int, tags int[], v text, id int PRIMARY KEY, changed int)",
        "INSERT INTO t SELECT 1, ARRAY[g], md5(g::text) || md5((-g)::text), g, 1 FROM"
            + " generate_series(1, 60000) g");
    extract("--writeMode=merge", BY_CHANGED);
    sql("ALTER TABLE t DROP gone");
    extract("--writeMode=merge", BY_CHANGED);
    sql("UPDATE t SET v = 'new', changed = 2 WHERE id = 7", "DELETE FROM t WHERE id = 9");
    Set<String> starts = ConcurrentHashMap.newKeySet();
    String file = dataFiles().get(0);
    String local = iceberg.store.files() + file.substring(iceberg.store.location().length());
    GoogleStandIn.shared().faults =
        request -> {
          starts.add(String.valueOf(request.headers().get("range")));
          return false;
        };

    try {
      extract("--writeMode=merge", BY_CHANGED);
    } finally {
      GoogleStandIn.shared().faults = GoogleStandIn.Faults.NONE;
    }

    String start =
        "SELECT 'bytes=' || least(nullif(dictionary_page_offset, 0), data_page_offset) || '-' FROM"
            + " parquet_metadata('%s') WHERE path_in_schema = '%s'";
    assertThat(starts)
        .containsAll(files(start.formatted(local, "id")))
        .doesNotContainAnyElementsOf(files(start.formatted(local, "v")));
    assertEqualToSource();
  }
}
