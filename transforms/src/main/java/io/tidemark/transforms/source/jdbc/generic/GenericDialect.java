package io.tidemark.transforms.source.jdbc.generic;

import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.source.jdbc.Connector;
import io.tidemark.transforms.source.jdbc.JdbcDialect;
import io.tidemark.transforms.source.jdbc.TableFacts;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * Any database with a JDBC driver.
 *
 * @param postgresDriver whether it is reached through PostgreSQL's driver
 */
public record GenericDialect(String quote, boolean postgresDriver) implements JdbcDialect {
  public GenericDialect(String quote) {
    this(quote, false);
  }

  @Override
  public JdbcDialect of(DatabaseMetaData server) throws SQLException {
    return new GenericDialect(
        server.getIdentifierQuoteString().strip(), server.getDriverName().startsWith("PostgreSQL"));
  }

  @Override
  public Connector connector() {
    return new GenericConnector();
  }

  @Override
  public TableFacts tables() {
    return new GenericTableFacts();
  }

  @Override
  public String quote(String name) {
    return quote + name.replace(quote, quote + quote) + quote;
  }

  /** PostgreSQL's driver gives some types the JDBC code of another. */
  @Override
  public Mapping map(JdbcType type) {
    return switch (postgresDriver ? type.name() : "") {
      case "timestamptz" -> Mapping.of("timestamptz", ColumnType.Kind.TIMESTAMPTZ, true);
      case "uuid" -> Mapping.of("uuid", ColumnType.Kind.TEXT, true);
      case "money", "bit" -> Mapping.of("other", ColumnType.Kind.TEXT, false);
      default -> JdbcDialect.super.map(type);
    };
  }

  /**
   * SQLite's driver binds a decimal as text, which a computed column takes to be above any number.
   */
  @Override
  public @Nullable Long parameterOf(String constant) {
    return JdbcDialect.super.parameterOf(constant) instanceof Long whole ? whole : null;
  }

  @Override
  public boolean declaresNoPrecision(JdbcType number) {
    return postgresDriver && number.precision() <= 0;
  }
}
