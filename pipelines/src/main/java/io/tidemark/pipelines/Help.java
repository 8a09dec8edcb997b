package io.tidemark.pipelines;

import io.tidemark.options.BigQueryOptions;
import io.tidemark.options.ChangeOptions;
import io.tidemark.options.ConnectionOptions;
import io.tidemark.options.ExtensionOptions;
import io.tidemark.options.IcebergOptions;
import io.tidemark.options.LayoutOptions;
import io.tidemark.options.LoadOptions;
import io.tidemark.options.ModelOptions;
import io.tidemark.options.OptionSet;
import io.tidemark.options.OutputOptions;
import io.tidemark.options.ProfileOptions;
import io.tidemark.options.QueryOptions;
import io.tidemark.options.RollbackOptions;
import io.tidemark.options.ScheduleOptions;
import io.tidemark.options.SnapshotOptions;
import io.tidemark.options.StatusOptions;
import io.tidemark.options.TableOptions;
import java.lang.reflect.Method;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.beam.sdk.options.Description;
import org.apache.commons.text.WordUtils;

/** The text of {@code --help}, made from the option interfaces. */
final class Help {
  private static final int WIDTH = 100;
  private static final int INDENT = 26;

  private static final String EXAMPLES =
      """
      Examples:
        Copy a schema; later runs add only what changed:
          tidemark extract --jdbcUrl=jdbc:postgresql://db/shop --username=reader \\
              --tables='public.*' --lastUpdatedColumn=updated_at --output=/data/shop

        See the keys, types, ranges and SQL first:
          tidemark plan --jdbcUrl=jdbc:postgresql://db/shop --username=reader \\
              --tables=orders --excludeColumns=card_number --output=/data/shop

        Keep a folder equal to a table, deletes included, and check it:
          tidemark extract --jdbcUrl=jdbc:postgresql://db/shop --username=reader \\
              --tables=orders --writeMode=merge --output=/data/mirror
          tidemark verify --jdbcUrl=jdbc:postgresql://db/shop --username=reader \\
              --tables=orders --output=/data/mirror

        Check a file of steps, and run it:
          tidemark plan --model=nightly.yaml
          tidemark run --model=nightly.yaml
        Alert when a table has had no good run for a day:
          tidemark status --output=/data/shop --maxAge=26h

      Exit codes: 0 done, 1 a table or step failed, 2 bad options, 3 a check did not pass.\
      """;

  private final StringBuilder text = new StringBuilder();
  private final Set<String> listed = new HashSet<>();

  private Help() {}

  static String text() {
    return new Help().build();
  }

  private String build() {
    text.append("Usage: tidemark COMMAND --option=value ...\n\nCommands:\n");
    for (Command command : Command.values()) {
      line(command.toString(), command.summary);
    }
    section("Output (every command)", OutputOptions.class);
    section("Source", ConnectionOptions.class);
    section("Tables and columns", TableOptions.class);
    section("Queries", QueryOptions.class);
    section("Drivers, extractors and transforms", ExtensionOptions.class);
    section("Changes", ChangeOptions.class);
    section("Load and faults", LoadOptions.class);
    section("Repeating (extract and run)", ScheduleOptions.class);
    section("Iceberg catalogues", IcebergOptions.class);
    section("BigQuery", BigQueryOptions.class);
    section("Iceberg and BigQuery tables", LayoutOptions.class);
    section("run (the options above are then defaults for the model's steps)", ModelOptions.class);
    section("status", StatusOptions.class);
    section("snapshot (like compact, it takes --tables to name folders)", SnapshotOptions.class);
    section("rollback (like reset, it needs --tables)", RollbackOptions.class);
    section(
        "profile (it also takes --tables, --where, --columns and --primaryKeys)",
        ProfileOptions.class);
    return text + "\n" + EXAMPLES;
  }

  /** Lists the options of an interface, except those that an earlier section has listed. */
  private void section(String title, Class<?> options) {
    text.append('\n').append(title).append(":\n");
    for (Map.Entry<String, Method> option : OptionSet.declaredBy(options).entrySet()) {
      if (listed.add(option.getKey())) {
        line("--" + option.getKey(), option.getValue().getAnnotation(Description.class).value());
      }
    }
  }

  private void line(String term, String meaning) {
    text.append("  ")
        .append(term)
        .append(" ".repeat(INDENT - 2 - term.length()))
        .append(WordUtils.wrap(meaning, WIDTH - INDENT, "\n" + " ".repeat(INDENT), false))
        .append('\n');
  }
}
