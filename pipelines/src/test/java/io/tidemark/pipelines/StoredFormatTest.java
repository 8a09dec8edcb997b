package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.tidemark.testkit.Folders;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * What a release stored must open in every later one. The folders were written from {@code
 * source.sql}; never write them again, but add one for each new format version.
 */
class StoredFormatTest extends DatabaseTest {
  private static final String ROWS =
      "SELECT id, price, tags, changed::VARCHAR FROM {%s} ORDER BY id,"
          + " system_timestamp_of_extraction";
  private static final String OLD = "1|1.50|[a, NULL]|2025-01-01 00:00:00+00";
  private static final List<String> LATEST =
      List.of("1|2.50|[a, NULL]|2025-02-01 00:00:00+00", "2|null|null|null");

  @ParameterizedTest
  @ValueSource(strings = "format-1")
  void aStoredFolderOpensWholeAndCarriesOn(String version) throws Exception {
    Path fixture = Path.of("src/test/resources", version);
    Folders.copy(fixture.resolve("lake"), output);
    assertThat(onOutput("status").succeeded().report().findValuesAsText("watermark"))
        .contains("2025-02-01T00:00:00Z");
    onOutput("snapshot", "--to=" + temp.resolve("latest")).succeeded();
    assertThat(Sql.files(temp.resolve("latest"), ROWS.formatted("history"))).isEqualTo(LATEST);

    sql(Files.readString(fixture.resolve("source.sql")));
    String[] history = {"--targetNames=t:history", BY_CHANGED};
    String[] mirror = {"--targetNames=t:mirror", "--writeMode=merge"};
    for (String[] options : List.of(history, mirror)) {
      run("verify", options).succeeded();
      assertThat(extract(with(options, "--redefine")).number("rowsStored")).isZero();
    }
    onOutput("compact").succeeded();
    assertThat(files(ROWS.formatted("history"))).containsExactly(OLD, LATEST.get(0), LATEST.get(1));
    assertThat(files(ROWS.formatted("mirror"))).isEqualTo(LATEST);
  }

  @Test
  void unknownFieldsAreIgnoredAndANewerVersionIsRefused() throws Exception {
    sql("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)");
    extract("--writeMode=merge");
    Path entry = output.resolve("_tidemark/tables/t/log/000000000001.json");
    String text = Files.readString(entry);

    Files.writeString(
        entry,
        text.replaceFirst("\"formatVersion\" : \\d+", "\"formatVersion\" : 99")
            .replace("\"files\" : [", "\"files\" : 7, \"later\" : ["));
    run("extract", "--writeMode=merge").failed(1, "format version 99", "newer release");
    Files.writeString(entry, text.replace("\"schema\"", "\"lost\""));
    onOutput("status").failed(1, "000000000001.json is damaged");
    Files.writeString(
        entry,
        text.replace("{", "{ \"later\" : null,")
            .replace("\"sources\" : { \"later\" : null,", "\"sources\" : {"));
    assertThat(extract("--writeMode=merge").number("rowsRead")).isZero();
  }

  @Test
  void aCommitThatTheReleaseLeftUnpublishedIsFinished() throws Exception {
    Folders.copy(Path.of("src/test/resources/format-1/lake"), output);
    Path home = output.resolve("_tidemark/tables/mirror");
    JsonNode publication =
        new ObjectMapper()
            .readTree(home.resolve("log/000000000002.json").toFile())
            .get("publication");
    Path staging = home.resolve("staging/" + publication.get("staging").asText());
    Path open = staging.resolve(publication.get("attempt").asText() + "/open");
    // The run died with the table's folder moved aside, and one new file still in its staging.
    Files.createDirectories(open.resolve("removed"));
    Path added = output.resolve("mirror/" + publication.at("/added/0").asText());
    Files.move(added, staging.resolve(added.getFileName()));
    Files.move(output.resolve("mirror"), open.resolve("table"));

    assertThat(onOutput("status").succeeded().out()).contains("was interrupted");
    onOutput("compact").succeeded();
    assertThat(files(ROWS.formatted("mirror"))).isEqualTo(LATEST);
    assertThat(files("SELECT id, _tidemark_run FROM {mirror} ORDER BY id"))
        .containsExactly("1|2", "2|1");
  }
}
