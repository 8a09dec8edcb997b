package io.tidemark.transforms.source.jdbc.generic;

import io.tidemark.options.ExtractSettings;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.TableFacts;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;

/** What can be told about a table from the name of its database. */
final class GenericTableFacts implements TableFacts {
  @Override
  public Traits traits(Database database, SourceTable table, ExtractSettings settings) {
    return Traits.of(
        table.columns(), database.with(connection -> enforcesKeys(connection.getMetaData())));
  }

  /** Warehouses take a primary key as a hint. To PostgreSQL's driver, Redshift is version 8. */
  private static boolean enforcesKeys(DatabaseMetaData server) throws SQLException {
    String product = server.getDatabaseProductName();
    return !product.matches("(?i).*(redshift|snowflake|bigquery|databricks|spark|vertica).*")
        && !(product.equals("PostgreSQL") && server.getDatabaseMajorVersion() == 8);
  }
}
