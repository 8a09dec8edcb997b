package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.tidemark.testkit.Await;
import io.tidemark.testkit.Folders;
import io.tidemark.testkit.IcebergTables;
import io.tidemark.testkit.Lake;
import io.tidemark.testkit.google.GoogleStandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A run that finds no change makes no commit, but its progress is kept. */
class UnchangedTableTest extends DatabaseTest {
  private static final String[] MERGE = {"--writeMode=merge", BY_CHANGED};

  private Path stored;

  @BeforeEach
  void createTable() throws SQLException {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, v text, changed int)",
        "INSERT INTO t SELECT g, 'a', g FROM generate_series(1, 100) g");
    stored = output;
  }

  private void use(String target) throws IOException {
    if (target.equals("iceberg")) {
      Lake store = Lake.on(Lake.Kind.LOCAL, temp);
      stored = store.files();
      lake = IcebergTables.in(store, temp);
    } else if (target.equals("bigquery")) {
      lake = Lake.inBigQuery(GoogleStandIn.shared().bigQuery.newDataset(), temp);
    }
  }

  private long commits() throws IOException {
    return onOutput("status")
        .succeeded()
        .out()
        .lines()
        .filter(line -> line.matches(" +\\d+ .*committed.*"))
        .count();
  }

  @ParameterizedTest
  @ValueSource(strings = {"folder", "iceberg", "bigquery"})
  void noCommitAndNoFileFollowsAndStatusKnowsOfTheCheck(String target) throws Exception {
    use(target);
    extract(MERGE);
    List<Path> before = Folders.tree(stored);
    sql("UPDATE t SET v = v WHERE id < 11");
    Instant started = Instant.now();

    assertThat(extract(MERGE).number("rowsRead")).isEqualTo(10);
    assertThat(extract(MERGE).number("rowsRead")).isZero();

    assertThat(Folders.tree(stored)).isEqualTo(before);
    assertThat(commits()).isOne();
    assertThat(onOutput("status").out()).contains("no changes");
    JsonNode status = onOutput("status").report();
    assertThat(Instant.parse(status.findPath("committedAt").asText())).isBefore(started);
    assertThat(Instant.parse(status.findPath("checkedAt").asText())).isAfter(started);
    Duration sinceCommit =
        Duration.between(Instant.parse(status.findPath("committedAt").asText()), Instant.now());
    Await.until(
        () ->
            extract(MERGE).number("rowsRead") == 0
                && onOutput("status", "--maxAge=" + sinceCommit).exitCode() == 0);
  }

  @ParameterizedTest
  @ValueSource(strings = {"folder", "iceberg"})
  void aCheckDoesNotOutliveARollback(String target) throws Exception {
    use(target);
    extract(MERGE);
    sql("UPDATE t SET v = 'b' WHERE id = 1");
    extract(MERGE);
    extract(MERGE);

    onOutput("rollback", "--tables=t").succeeded();

    assertThat(extract(MERGE).number("rowsStored")).isOne();
    assertThat(files("SELECT v FROM {t} WHERE id = 1")).containsExactly("b");
  }

  @Test
  void aDamagedCheckOnlyMakesTheNextRunLookFurtherBack() throws Exception {
    extract(MERGE);
    sql("UPDATE t SET v = v WHERE id = 1");
    extract(MERGE);
    Files.writeString(output.resolve("_tidemark/tables/t/checked.json"), "{\"formatV");

    assertThat(extract(MERGE).number("rowsRead")).isOne();
    assertThat(extract(MERGE).number("rowsRead")).isZero();
  }

  @Test
  void aGuardScanThatFindsNothingStillCountsAsOne() throws Exception {
    extract(MERGE);
    Await.until(
        () -> extract(with(MERGE, "--guardEvery=1s")).text("message").contains("with the guard"));

    assertThat(extract(with(MERGE, "--guardEvery=1s")).text("message"))
        .contains("until the next guard scan");
  }

  @Test
  void aNewCommentOrLayoutIsCommittedWithoutANewRow() throws Exception {
    use("iceberg");
    extract(MERGE);

    sql("COMMENT ON COLUMN t.v IS 'A value'");
    extract(MERGE);
    extract(with(MERGE, "--partitionBy=v:identity"));
    extract(with(MERGE, "--icebergFormat=3"));
    extract(with(MERGE, "--icebergFormat=3", "--partitionBy=v:identity"));

    assertThat(commits()).isEqualTo(4);
  }

  @Test
  void aCheckThatBigQueryHasNoRoomForIsCommitted() throws Exception {
    use("bigquery");

    String name = "many_%s_with_a_long_name_that_takes_much_room_in_each_check";
    sql(
        "DO $$ BEGIN FOR i IN 1..36 LOOP EXECUTE format('CREATE TABLE "
            + name
            + " (LIKE t INCLUDING ALL)', i); END LOOP; END $$");
    String[] many = with(MERGE, "--tables=many*", "--targetNames=many*:all");
    extract(many);
    Instant started = Instant.now();

    extract(many);

    assertThat(Instant.parse(onOutput("status").report().findPath("checkedAt").asText()))
        .isAfter(started);
  }
}
