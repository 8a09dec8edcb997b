package io.tidemark.transforms.source.dialects;

import io.tidemark.transforms.source.jdbc.Connector;
import io.tidemark.transforms.source.jdbc.JdbcDialect;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;

/** Any database with a JDBC driver. */
public record GenericDialect(String quote) implements JdbcDialect {
  @Override
  public JdbcDialect of(DatabaseMetaData server) throws SQLException {
    return new GenericDialect(server.getIdentifierQuoteString().strip());
  }

  @Override
  public Connector connector() {
    return new GenericConnector();
  }

  @Override
  public String quote(String name) {
    return quote + name.replace(quote, quote + quote) + quote;
  }
}
