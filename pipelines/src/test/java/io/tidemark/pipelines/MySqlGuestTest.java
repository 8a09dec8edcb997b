package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.transforms.plan.Outcome;
import io.tidemark.transforms.plan.RunResult;
import io.tidemark.transforms.run.RunListener;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A run on MySQL or MariaDB holds no other session up, and outlives what those do. */
class MySqlGuestTest extends OnMySqlFlavors {
  private static final String IMPATIENT =
      "SET innodb_lock_wait_timeout = 1, lock_wait_timeout = 1; ";

  /** Its rows are more than the network buffers, so a query stays open while its reader pauses. */
  private void createLargeTable(String engine) throws SQLException {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, v mediumtext) ENGINE=" + engine,
        "INSERT INTO t SELECT seq, repeat('v', 100000) FROM " + flavor.numbers(1, 300));
  }

  private void createSmallTable(String name) throws SQLException {
    sql(
        "CREATE TABLE %s (id int PRIMARY KEY, v float, changed int)".formatted(name),
        "INSERT INTO %s SELECT seq, 1, seq FROM %s".formatted(name, flavor.numbers(1, 40)));
  }

  /** Extracts, and does something once while the first reader that has rows stands still. */
  private RunResult extractAndInRange(Action action, String... given) {
    return extractAndWhileReading(action, with(given, "--retryInterval=0s"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      value = {
        "InnoDB ~ TRUNCATE t; INSERT INTO t VALUES (7, 'new') ~ --maxRowsPerPartition=250",
        "InnoDB ~ LOCK TABLES t WRITE ~ --maxRowsPerPartition=250",
        "InnoDB ~ LOCK TABLES t WRITE ~ --planOn=worker",
        "MyISAM ~ DELETE FROM t WHERE id = 5 ~ --maxRowsPerPartition=250",
        "MyISAM ~ DELETE FROM t WHERE id = 5 ~ --planOn=launcher"
      })
  void aLongRangeGivesWayToASessionThatWaits(String engine, String statement, String option)
      throws Exception {
    createLargeTable(engine);

    RunResult record =
        extractAndInRange(
            () -> sql("SET lock_wait_timeout = 4; " + statement), "--maxConnections=2", option);

    assertThat(record.succeeded()).isTrue();
    assertThat(retriesWhileReading).singleElement().asString().contains(".t: ", "gave way");
    assertIdsAsInSource("t");
  }

  @Test
  void aQueryGivesWayOnAnyOfItsTables() throws Exception {
    createLargeTable("InnoDB");
    createSmallTable("s");

    RunResult record =
        extractAndInRange(
            () -> sql("SET lock_wait_timeout = 4; ALTER TABLE s ADD w int"),
            "--query=SELECT * FROM t WHERE NOT EXISTS (SELECT 1 FROM s WHERE s.id = -t.id)",
            "--targetName=t",
            "--tables=");

    assertThat(record.succeeded()).isTrue();
    assertIdsAsInSource("t");
  }

  @Test
  void aFrozenReaderWithNoWatchFreesItsTable() throws Exception {
    createLargeTable("InnoDB");

    RunResult record =
        extractAndInRange(
            () -> sql("SET lock_wait_timeout = 15; ALTER TABLE t ADD w int"),
            "--maxConnections=1",
            "--stallTimeout=2s");

    assertThat(record.succeeded()).isTrue();
    assertIdsAsInSource("t");
  }

  @Test
  void aStalledConnectionIsNoticedAndRetried() throws Exception {
    createLargeTable("InnoDB");
    try (TcpProxy proxy = new TcpProxy(mysql.port())) {
      RunResult record =
          extractAndInRange(
              proxy::stallOpen,
              "--jdbcUrl=jdbc:mysql://127.0.0.1:%s/%s".formatted(proxy.port(), database),
              "--stallTimeout=2s",
              "--maxConnections=2");

      assertThat(record.succeeded()).isTrue();
    }
    assertThat(retriesWhileReading).anyMatch(message -> message.contains("stalled"));
    assertIdsAsInSource("t");
  }

  @Test
  void aQueryThatIsOnlySlowIsTakenNeitherForStalledNorForLocked() throws Exception {
    createSmallTable("s");
    extract(
        "--query=SELECT count(*) AS n, sum(sleep(0.08)) AS v FROM s",
        "--targetName=t",
        "--tables=",
        "--stallTimeout=2s",
        "--retryCount=0");
    assertThat(files("SELECT n FROM {t}")).containsExactly("40");
  }

  @Test
  void aLockedTableFailsAloneThoughAnOptionNamesItsColumn() throws Exception {
    createSmallTable("s");
    createSmallTable("t");
    String[] options = {"--tables=s,t", "--excludeColumns=s.v", "--retryCount=0"};

    Connection locker = begin("LOCK TABLES s WRITE");
    try (locker) {
      run("extract", options).failed(1, ".s", "Another session has locked");
    }

    assertIdsAsInSource("t");
    extract(options);
    assertIdsAsInSource("s");
  }

  @Test
  void noLockOutlastsItsStatement() throws Exception {
    createSmallTable("s");
    createSmallTable("t");
    Action lockBoth = () -> sql("SET lock_wait_timeout = 1; LOCK TABLES s WRITE, t WRITE");

    assertThat(
            extractAndAfterRanges(
                    5,
                    lockBoth,
                    "--tables=s,t",
                    "--maxRowsPerPartition=10",
                    "--maxConnections=2",
                    "--retryCount=0")
                .succeeded())
        .isTrue();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "TRUNCATE t; INSERT INTO t VALUES (5, 0.1, 0), (500, 0.1, 0)",
        "DO sleep(1); CREATE TABLE u (id int PRIMARY KEY, v double, changed int) ENGINE=MyISAM;"
            + " INSERT INTO u VALUES (5, 0.1, 0); RENAME TABLE t TO old, u TO t",
        "DO sleep(1); DELETE FROM t WHERE id < 3; ALTER TABLE t DROP changed"
      })
  void aTableThatChangesBetweenRangesIsReadAgain(String statements) throws Exception {
    createSmallTable("t");

    RunResult record =
        extractAndAfterRanges(
            2, () -> sql(statements), "--maxRowsPerPartition=10", "--maxConnections=2");

    assertThat(record.succeeded()).isTrue();
    assertIdsAsInSource("t");
  }

  private void createPartitionedTable() throws SQLException {
    createSmallTable("t");
    sql("ALTER TABLE t PARTITION BY HASH (id) PARTITIONS 3");
  }

  @ParameterizedTest
  @ValueSource(strings = {"DO 0", "TRUNCATE other"})
  void aPartitionedTableIsNeitherLockedNorContestedForAnotherTable(String statement)
      throws Exception {
    createPartitionedTable();
    createSmallTable("other");
    AtomicBoolean first = new AtomicBoolean(true);
    List<SQLException> refusals = new CopyOnWriteArrayList<>();

    RunResult record =
        extractWith(
            new RunListener() {
              @Override
              public void finished(Outcome outcome) {
                try {
                  sql(
                      first.getAndSet(false) ? statement : "DO 0",
                      IMPATIENT + "UPDATE t SET v = v + 1",
                      IMPATIENT + "LOCK TABLES t WRITE; UNLOCK TABLES");
                } catch (SQLException e) {
                  refusals.add(e);
                }
              }
            },
            "--maxRowsPerPartition=10",
            "--maxConnections=2",
            "--retryCount=0");

    assertThat(refusals).isEmpty();
    assertThat(record.succeeded()).isTrue();
  }

  @Test
  void aLongRangeOfAPartitionedTableLocksNoRow() throws Exception {
    createLargeTable("InnoDB PARTITION BY HASH (id) PARTITIONS 2");

    RunResult result =
        extractAndInRange(
            () -> sql("DO sleep(1)", IMPATIENT + "UPDATE t SET v = ''"),
            "--maxRowsPerPartition=250",
            "--maxConnections=2");

    assertThat(result.succeeded()).as(result.toString()).isTrue();
    assertThat(files("SELECT id FROM {t} ORDER BY id"))
        .isEqualTo(source("SELECT id FROM t ORDER BY id"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"TRUNCATE t", "ALTER TABLE t TRUNCATE PARTITION p2"})
  void aPartitionedTableThatIsTruncatedBetweenRangesIsReadAgain(String statement) throws Exception {
    createPartitionedTable();

    RunResult record =
        extractAndAfterRanges(
            2,
            () -> sql(IMPATIENT + statement),
            "--maxRowsPerPartition=10",
            "--maxConnections=2",
            "--retryInterval=0s");

    assertThat(record.succeeded()).isTrue();
    assertIdsAsInSource("t");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void lostConnectionsCostTheFinishedRangesOnlyIfATableWasTruncated(boolean truncates)
      throws Exception {
    createSmallTable("t");

    RunResult record =
        extractAndAfterRanges(
            2,
            () -> {
              mysql.killSessionsOf("limited");
              if (truncates) {
                sql("TRUNCATE t", "INSERT INTO t VALUES (500, 1, 1)");
              } else {
                sql("UPDATE t SET v = 2");
              }
            },
            "--maxRowsPerPartition=10",
            "--maxConnections=2",
            "--retryInterval=0s");

    assertThat(record.succeeded()).isTrue();
    assertIdsAsInSource("t");
    assertThat(files("SELECT count(*) FROM {t} WHERE v = 1"))
        .containsExactly(truncates ? "1" : "20");
  }
}
