package io.tidemark.pipelines;

import io.tidemark.options.BigQueryOptions;
import io.tidemark.options.ChangeOptions;
import io.tidemark.options.ConnectionOptions;
import io.tidemark.options.ExtensionOptions;
import io.tidemark.options.LayoutOptions;
import io.tidemark.options.LoadOptions;
import io.tidemark.options.ModelOptions;
import io.tidemark.options.OptionSet;
import io.tidemark.options.OutputOptions;
import io.tidemark.options.ProfileOptions;
import io.tidemark.options.QueryOptions;
import io.tidemark.options.RollbackOptions;
import io.tidemark.options.SnapshotOptions;
import io.tidemark.options.StatusOptions;
import io.tidemark.options.TableOptions;
import java.util.HashSet;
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

  private Help() {}

  static String text() {
    StringBuilder text =
        new StringBuilder("Usage: tidemark COMMAND --option=value ...\n\nCommands:\n");
    for (Command command : Command.values()) {
      line(text, command.toString(), command.summary);
    }
    Set<String> listed = new HashSet<>();
    section(text, listed, "Output (every command)", OutputOptions.class);
    section(text, listed, "Source", ConnectionOptions.class);
    section(text, listed, "Tables and columns", TableOptions.class);
    section(text, listed, "Queries", QueryOptions.class);
    section(text, listed, "Drivers, extractors and transforms", ExtensionOptions.class);
    section(text, listed, "Changes", ChangeOptions.class);
    section(text, listed, "Load and faults", LoadOptions.class);
    section(text, listed, "BigQuery", BigQueryOptions.class);
    section(text, listed, "BigQuery tables", LayoutOptions.class);
    section(
        text,
        listed,
        "run (the options above are then defaults for the model's steps)",
        ModelOptions.class);
    section(text, listed, "status", StatusOptions.class);
    section(
        text,
        listed,
        "snapshot (like compact, it takes --tables to name folders)",
        SnapshotOptions.class);
    section(text, listed, "rollback (like reset, it needs --tables)", RollbackOptions.class);
    section(
        text,
        listed,
        "profile (it also takes --tables, --where, --columns and --primaryKeys)",
        ProfileOptions.class);
    return text + "\n" + EXAMPLES;
  }

  private static void section(
      StringBuilder text, Set<String> listed, String title, Class<?> options) {
    text.append('\n').append(title).append(":\n");
    OptionSet.declaredBy(options)
        .forEach(
            (name, getter) -> {
              if (listed.add(name)) {
                line(text, "--" + name, getter.getAnnotation(Description.class).value());
              }
            });
  }

  private static void line(StringBuilder text, String term, String meaning) {
    text.append("  ")
        .append(term)
        .append(" ".repeat(INDENT - 2 - term.length()))
        .append(WordUtils.wrap(meaning, WIDTH - INDENT, "\n" + " ".repeat(INDENT), false))
        .append('\n');
  }
}
