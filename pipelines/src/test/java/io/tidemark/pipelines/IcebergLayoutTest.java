package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableList;
import io.tidemark.testkit.IcebergTables;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.parquet.GenericParquetReaders;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.util.StructLikeSet;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Partitions, deletion vectors, and several sources in one Iceberg table. */
class IcebergLayoutTest extends DatabaseTest {
  private static final String[] MERGE = {"--writeMode=merge", "--maxRowsPerPartition=200"};
  private static final String ROWS = "SELECT id, v FROM %s ORDER BY id";

  @RegisterExtension final IcebergLake iceberg = new IcebergLake();

  /** Every range of keys meets every month and region. */
  @BeforeEach
  void createTable() throws SQLException {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, v text, region text, at timestamptz, changed int"
            + " DEFAULT 1)",
        "INSERT INTO t SELECT g, md5(g::text), (ARRAY['eu', 'a/b=c', '', NULL])[1 + g % 4],"
            + " '1969-11-30 23:59:59.5Z'::timestamptz + g % 3 * interval '1 month' FROM"
            + " generate_series(1, 1200) g");
  }

  private Table table() throws IOException {
    return IcebergTables.load(iceberg.store, "t");
  }

  private List<FileScanTask> tasks() throws IOException {
    return ImmutableList.copyOf(table().newScan().planFiles());
  }

  /**
   * Checks each file's partition against Iceberg's transforms of its rows, as Iceberg reads them.
   */
  private void assertEachRowIsInItsPartition() throws IOException {
    Table table = table();
    for (FileScanTask task : tasks()) {
      PartitionKey key = new PartitionKey(task.spec(), table.schema());
      StructLikeSet found = StructLikeSet.create(task.spec().partitionType());
      try (CloseableIterable<org.apache.iceberg.data.Record> rows =
          Parquet.read(table.io().newInputFile(task.file().location()))
              .project(table.schema())
              .createReaderFunc(file -> GenericParquetReaders.buildReader(table.schema(), file))
              .build()) {
        for (org.apache.iceberg.data.Record row : rows) {
          key.partition(new InternalRecordWrapper(table.schema().asStruct()).wrap(row));
          found.add(key.copy());
        }
      }
      assertThat(found.size() == 1 && found.contains(task.file().partition()))
          .as(task.file().partition().toString())
          .isTrue();
    }
  }

  private void assertEqualToSource() throws Exception {
    assertThat(files(ROWS.formatted("{t}"))).isEqualTo(source(ROWS.formatted("t")));
    assertEachRowIsInItsPartition();
  }

  @ParameterizedTest
  @CsvSource({
    "at:month,3,2",
    "region:identity,4,3",
    "t.id: Bucket( 5 ),5,2",
    "_PARTITIONTIME:year,1,3"
  })
  void eachPartitionGetsOneFileAndARowMayMoveToAnother(String by, int partitions, int format)
      throws Exception {
    extract(with(MERGE, "--partitionBy=" + by, "--icebergFormat=" + format));
    assertThat(tasks()).hasSize(partitions);
    assertEqualToSource();
    List<String> loaded = tasks().stream().map(task -> task.file().location()).toList();

    for (int round = 0; round < 2; round++) {
      sql(
          "UPDATE t SET v = 'moved', region = 'new', at = NULL WHERE id % 100 = " + round,
          "DELETE FROM t WHERE id % 100 = 5" + round);
      assertThat(extract(MERGE).number("rowsDeleted")).isEqualTo(12);
      assertEqualToSource();
    }

    assertThat(tasks()).map(task -> task.file().location()).containsAll(loaded);
    assertThat(tasks().stream().flatMap(task -> task.deletes().stream()))
        .map(DeleteFile::format)
        .containsOnly(format == 2 ? FileFormat.PARQUET : FileFormat.PUFFIN);
    run("verify", MERGE).succeeded();
    onOutput("compact").succeeded();
    assertThat(tasks())
        .allMatch(task -> task.deletes().isEmpty())
        .map(task -> task.file().partition().toString())
        .doesNotHaveDuplicates();
    assertEqualToSource();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "smallint|-32768, 0, 7|identity bucket(3)",
        "bigint|-9223372036854775808, 0, 7|identity bucket(3)",
        "numeric(9,2)|-1.5, 0, 1000|identity bucket(3)",
        "numeric(25,2)|-1.5, 0, 1e22|identity bucket(3)",
        "text|'null', '\u00e9\ud83d\ude00', ','|identity bucket(3)",
        "bytea|'', '\\x00ff', 'a'|identity bucket(3)",
        "boolean|true, false, true|identity",
        "date|'-infinity', '1969-12-31', 'infinity'|identity bucket(3) day year",
        "timestamp|'-infinity', '1969-12-31 23:59:59.999999', 'infinity'|identity bucket(3) hour"
            + " month",
      })
  void everyTypeIsPartitionedAsIcebergWould(String type, String values, String units)
      throws Exception {
    sql(
        "DELETE FROM t WHERE id > 4",
        "ALTER TABLE t ADD \"p.1\" " + type,
        "UPDATE t SET \"p.1\" = (ARRAY[%s]::%s[])[id]".formatted(values, type));

    for (String unit : units.split(" ", -1)) {
      extract("--partitionBy=\"p.1\":" + unit);

      assertThat(table().spec().fields())
          .singleElement()
          .asString()
          .contains(unit.replace("(3)", "[3]"));
      assertEqualToSource();
    }
  }

  @Test
  void aNewPartitioningAppliesToNewRowsAndCompactMovesTheOldOnes() throws Exception {
    extract(MERGE);
    sql("UPDATE t SET v = 'new' WHERE id < 7");
    extract(with(MERGE, "--partitionBy=at:month"));
    assertThat(tasks()).filteredOn(task -> task.spec().isPartitioned()).hasSize(3);
    assertEqualToSource();

    onOutput("compact").succeeded();

    assertThat(tasks()).allMatch(task -> task.spec().isPartitioned()).hasSizeLessThanOrEqualTo(6);
    assertEqualToSource();
    onOutput("rollback", "--tables=t", "--toRun=1").succeeded();
    assertThat(table().spec().isPartitioned()).isFalse();
  }

  @Test
  void thePartitionColumnMayBeRenamedAndWidenedButNotLost() throws Exception {
    extract(with(MERGE, "--partitionBy=changed:identity"));
    sql(
        "ALTER TABLE t RENAME changed TO version",
        "ALTER TABLE t ALTER version TYPE bigint",
        "UPDATE t SET version = 5e9 WHERE id = 1");
    extract(MERGE);
    onOutput("compact").succeeded();
    assertEqualToSource();
    assertThat(tasks()).hasSize(2);

    sql("ALTER TABLE t ADD changed text");
    run("extract", MERGE).failed(1, "has the name of one of its partition fields");
    sql("ALTER TABLE t DROP changed, DROP version");
    run("extract", MERGE).failed(1, "no longer copied", "reset");

    onOutput("reset", "--tables=t").succeeded();
    extract(with(MERGE, "--partitionBy=region:identity"));
    onOutput("reset", "--tables=t").succeeded();
    extract(with(MERGE, "--partitionBy=region:identity"));
    sql("DELETE FROM t WHERE id = 1");
    extract(MERGE);
    assertEqualToSource();
  }

  @Test
  void smallFilesAreFoldedWithinTheirPartition() throws Exception {
    String[] partitioned = with(MERGE, "--partitionBy=at:month");
    extract(partitioned);

    for (int round = 0; round < 10; round++) {
      sql("UPDATE t SET v = 'round' WHERE id / 3 = " + (round + 1));
      extract(partitioned);
    }

    assertThat(tasks()).hasSizeLessThan(3 * 8);
    assertEqualToSource();
  }

  @Test
  void anUpgradeTurnsPositionDeletesIntoVectorsAndCannotBeUndone() throws Exception {
    extract(MERGE);
    sql("DELETE FROM t WHERE id IN (1, 1000)");
    extract(MERGE);
    sql("DELETE FROM t WHERE id = 2");

    extract(with(MERGE, "--icebergFormat=3"));

    assertThat(tasks().stream().flatMap(task -> task.deletes().stream()))
        .map(file -> file.format() + " " + file.recordCount())
        .containsExactlyInAnyOrder("PUFFIN 2", "PARQUET 1");
    assertEqualToSource();
    run("verify", MERGE).succeeded();
    run("extract", with(MERGE, "--icebergFormat=2")).failed(1, "no way back");
    onOutput("rollback", "--tables=t", "--toRun=1").succeeded();
    assertThat(extract(MERGE).number("rowsDeleted")).isEqualTo(3);
    assertEqualToSource();
  }

  @Test
  void aSecondSourceMakesThePartitionsThoseOfEachSource() throws Exception {
    lake = IcebergTables.inRestCatalog(temp);
    sql("CREATE TABLE u (LIKE t INCLUDING ALL)", "INSERT INTO u SELECT * FROM t WHERE id <= 30");
    String[] both = with(MERGE, "--tables=t,u", "--targetNames=t:t,u:t");
    extract(with(MERGE, "--partitionBy=at:month", "--icebergFormat=3"));
    sql("DELETE FROM t WHERE id = 1");
    extract(both);
    sql("DELETE FROM t WHERE id = 2", "UPDATE u SET v = 'new' WHERE id = 2");

    extract(both);
    onOutput("compact").succeeded();

    assertThat(files("SELECT source_table, id, v FROM {t} ORDER BY 1, 2"))
        .isEqualTo(
            source(
                "SELECT 'public.t', id, v FROM t UNION ALL SELECT 'public.u', id, v FROM u ORDER BY"
                    + " 1, 2"));
    run("verify", both).succeeded();
    assertThat(onOutput("profile", "--tables=t").succeeded().out()).contains("rows 1228");
    onOutput("rollback", "--tables=t", "--toRun=1").succeeded();
    assertThat(files("SELECT count(*) FROM {t}")).containsExactly("1200");
    extract(MERGE);
    assertThat(files(ROWS.formatted("{t}"))).isEqualTo(source(ROWS.formatted("t")));
  }

  @ParameterizedTest
  @CsvSource({
    "--partitionBy=region,:identity",
    "--partitionBy=regoin:identity,Did you mean region",
    "--partitionBy=id:bucket(0),from 1 to 10000",
    "--partitionBy=id:bucket,id:bucket(16)",
    "--partitionBy=month(at),created_at:month",
    "--icebergFormat=4,at most 3",
  })
  void aLayoutThatCannotBeIsRefusedBeforeAnythingIsWritten(String option, String message)
      throws Exception {
    run("extract", option).failed(2, message);

    assertThat(iceberg.store.files().resolve("t")).doesNotExist();
  }

  @Test
  void tooManyPartitionsAreRefused() throws Exception {
    sql("INSERT INTO t (id) SELECT generate_series(1201, 10001)");

    run("extract", "--partitionBy=id:identity").failed(1, "more than 10000 partitions");
  }
}
