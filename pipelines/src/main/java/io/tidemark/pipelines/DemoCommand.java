package io.tidemark.pipelines;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.Locations;
import io.tidemark.options.OptionText;
import io.tidemark.options.OutputOptions;
import io.tidemark.transforms.engine.DuckDb;
import io.tidemark.transforms.engine.DuckSql;
import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.store.LocalStore;
import io.tidemark.transforms.store.Scratch;
import io.tidemark.transforms.store.Stores;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.io.IOException;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** {@code tidemark demo}: the main job on an embedded PostgreSQL, checked against the database. */
record DemoCommand(
    Terminal terminal, EmbeddedPostgres server, String output, @Nullable String report) {
  private static final List<String> TABLES = List.of("customers", "orders", "products");

  static ExitCode run(OutputOptions options, Terminal terminal) {
    String given = OptionText.optional(options.getOutput());
    if (given != null && !Locations.isLocal(given)) {
      throw new BadOptionException(
          "The demo needs a local --output, since it checks the files with DuckDB.");
    }
    if (given != null && !LocalStore.at(given).list("").isEmpty()) {
      throw new BadOptionException(
          "The demo needs an empty --output, but %s holds files. Leave the option out to use a temporary folder."
              .formatted(given));
    }
    terminal.print("1. Starting PostgreSQL and loading a small shop.");
    try (EmbeddedPostgres server = EmbeddedServer.builder().start()) {
      String output =
          given != null
              ? LocalStore.at(given).locate("")
              : Files.createTempDirectory("tidemark-demo-").toString();
      return new DemoCommand(terminal, server, output, options.getReport()).show();
    } catch (IOException | SQLException | IllegalStateException e) {
      throw new TidemarkException(
          Failure.Kind.PERMANENT,
          "The demo's PostgreSQL failed: %s. As root it needs user namespaces, so try another user."
              .formatted(String.valueOf(e.getMessage()).strip()),
          e);
    }
  }

  private ExitCode show() throws SQLException, IOException {
    try (Connection shop = server.getPostgresDatabase().getConnection();
        Connection slow = server.getPostgresDatabase().getConnection();
        Statement quick = shop.createStatement();
        Statement late = slow.createStatement()) {
      quick.execute(Resources.text("shop.sql"));
      terminal.print(
          "\n2. A slow transaction inserts order 100001 and stays open. Order 100002 commits.");
      slow.setAutoCommit(false);
      late.execute(
          "INSERT INTO orders (id, customer_id, status, total) VALUES (100001, 7, 'new', 99.90)");
      quick.execute(
          "INSERT INTO orders (id, customer_id, status, total) VALUES (100002, 8, 'new', 15.00)");
      terminal.print(
          "   The first extract reads everything. Its watermark passes the open order's"
              + " updated_at.\n");
      extract();

      terminal.print(
          "\n3. The slow transaction commits. Three orders ship, a customer moves without a new\n"
              + "   updated_at, and an update rewrites 50 products without changing them.");
      slow.commit();
      quick.execute(
          "UPDATE orders SET status = 'shipped', updated_at = now() WHERE id IN (10, 20, 30)");
      quick.execute("UPDATE customers SET city = 'Lisbon' WHERE id = 42");
      quick.execute("UPDATE products SET price = price WHERE id <= 50");
      terminal.print("   The second extract:\n");
      extract();
      check();
      runModel(shop);
      mergeToIceberg(quick);
    }
    terminal.print(
        "\nThe files are in %s. Read them with\n  duckdb -c \"FROM read_parquet('%s')\""
            .formatted(output, files("orders")));
    return ExitCode.DONE;
  }

  private void runModel(Connection shop) throws IOException, SQLException {
    String model = Resources.text("shop.yaml");
    Scratch.store().overwrite("shop.yaml", model.getBytes(UTF_8));
    terminal.print(
        "\n5. An import model fetches what is new, and sums each order's latest version:\n\n"
            + model.indent(3));
    run(Command.RUN, "--model=" + Scratch.store().locate("shop.yaml"));
    try (SqlEngine engine = new DuckDb(Stores.LOCAL);
        Statement statement = shop.createStatement();
        ResultSet expected = statement.executeQuery("SELECT sum(total) FROM orders")) {
      expected.next();
      String sum = "SELECT sum(revenue) FROM " + readParquet("revenue_by_city");
      String revenue = engine.query(sum).get(0).get(0);
      if (!expected.getString(1).equals(revenue)) {
        throw new TidemarkException(
            "The model's revenue is %s, but the database's is %s."
                .formatted(revenue, expected.getString(1)));
      }
      terminal.print("\nIts revenue, %s, is the database's.".formatted(revenue));
    }
  }

  private void mergeToIceberg(Statement shop) throws SQLException {
    String location = "iceberg:" + output + "/iceberg";
    terminal.print(
        "\n"
            + "6. The orders are merged into an Iceberg table. Two are then deleted, and the next"
            + " merge\n"
            + "   adds position deletes for them in place of rewriting a file:\n");
    runOn(location, Command.EXTRACT, "--tables=orders", "--writeMode=merge");
    shop.execute("DELETE FROM orders WHERE id IN (100001, 100002)");
    runOn(location, Command.EXTRACT, "--tables=orders", "--writeMode=merge");
    runOn(location, Command.VERIFY, "--tables=orders", "--writeMode=merge");
  }

  private void extract() {
    run(Command.EXTRACT, "--tables=public.*", "--lastUpdatedColumn=updated_at");
  }

  private void run(Command command, String... more) {
    runOn(output, command, more);
  }

  private void runOn(String location, Command command, String... more) {
    List<String> words = new ArrayList<>();
    words.add("--jdbcUrl=jdbc:postgresql://localhost:" + server.getPort() + "/postgres");
    words.addAll(List.of("--username=reader", "--output=" + location));
    words.addAll(List.of(more));
    if (report != null) {
      words.add("--report=" + report);
    }
    if (command.run(words, terminal) != ExitCode.DONE) {
      throw new TidemarkException("The demo's " + command + " failed.");
    }
  }

  private void check() {
    terminal.print("\n4. What the second run stored, as DuckDB reads it from the files:\n");
    TextTable arrived = new TextTable("TABLE", ">ID", "CHANGE");
    Map<String, String> expected = new TreeMap<>();
    expected.put("customers 42", "moved, updated_at forgotten");
    List.of(10, 20, 30).forEach(id -> expected.put("orders " + id, "shipped"));
    expected.put("orders 100001", "committed late");
    boolean exact = true;
    try (SqlEngine engine = new DuckDb(Stores.LOCAL)) {
      for (String table : TABLES) {
        String sql =
            "SELECT id FROM %s WHERE %s = 2 ORDER BY id"
                .formatted(readParquet(table), Column.RUN.name());
        for (List<@Nullable String> row : engine.query(sql)) {
          String change = expected.remove(table + " " + row.get(0));
          exact &= change != null;
          arrived.add(table, row.get(0), requireNonNullElse(change, "NOT EXPECTED"));
        }
      }
    }
    terminal.print(arrived.toString());
    if (!exact || !expected.isEmpty()) {
      throw new TidemarkException(
          "The files do not hold exactly the changes. Missing: " + expected.keySet());
    }
    terminal.print("\nExactly the five changes arrived, and no unchanged row.");
  }

  private String readParquet(String table) {
    return "read_parquet(" + DuckSql.literal(files(table)) + ")";
  }

  private String files(String table) {
    return output + "/" + table + "/**/*.parquet";
  }
}
