package io.tidemark.pipelines;

import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Locale;
import java.util.Optional;

/** SQL Server's functions for H2. They answer from the tables of sqlserver-catalogue.sql. */
public final class VendorFunctions {
  private VendorFunctions() {}

  public static int databaseId() {
    return 5;
  }

  public static String databaseName() {
    return "shop";
  }

  public static int idOf(String name) {
    return name.replaceAll("[\\[\\]]", "").toUpperCase(Locale.ROOT).hashCode();
  }

  public static Integer objectId(Connection connection, String name) throws SQLException {
    return one(connection, "SELECT object_id FROM sys.objects WHERE object_id = " + idOf(name))
        .map(Integer::valueOf)
        .orElse(null);
  }

  /** Takes what the property is of, if anything, and then its name. */
  public static String property(Connection connection, String... path) throws SQLException {
    return one(
            connection,
            "SELECT setting FROM sys.properties WHERE name = '" + path[path.length - 1] + "'")
        .orElse(null);
  }

  public static int hasPermission(Connection connection, String... arguments) throws SQLException {
    return one(connection, "SELECT 1 FROM sys.granted WHERE permission = '" + arguments[2] + "'")
            .isPresent()
        ? 1
        : 0;
  }

  /** The version is noted in the writer's transaction, so others see it only after the commit. */
  public static byte[] nextRowVersion(Connection connection) throws SQLException {
    String next = one(connection, "SELECT NEXT VALUE FOR sys.versions").orElseThrow();
    Sql.execute(connection, "MERGE INTO sys.committed KEY (version) VALUES (" + next + ")");
    return binary(Long.parseLong(next));
  }

  public static byte[] lastRowVersion(Connection connection) throws SQLException {
    return binary(lastVersion(connection));
  }

  public static byte[] minActiveRowVersion(Connection connection) throws SQLException {
    long last = lastVersion(connection);
    return binary(
        one(
                connection,
                "SELECT x FROM system_range(1, %s) WHERE x NOT IN (SELECT version FROM sys.committed) ORDER BY x"
                    .formatted(last))
            .map(Long::valueOf)
            .orElse(last + 1));
  }

  private static long lastVersion(Connection connection) throws SQLException {
    return Long.parseLong(
        one(
                connection,
                "SELECT base_value - 1 FROM information_schema.sequences WHERE sequence_name ="
                    + " 'VERSIONS'")
            .orElseThrow());
  }

  private static byte[] binary(long version) {
    return ByteBuffer.allocate(Long.BYTES).putLong(version).array();
  }

  private static Optional<String> one(Connection connection, String query) throws SQLException {
    return Sql.query(connection, query).stream().findFirst();
  }
}
