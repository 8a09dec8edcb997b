package io.tidemark.transforms.factory;

import io.tidemark.options.ExtractSettings;
import io.tidemark.transforms.source.Jars;
import io.tidemark.transforms.source.Login;
import io.tidemark.transforms.source.Source;
import io.tidemark.transforms.source.jdbc.JdbcSource;
import io.tidemark.transforms.source.jdbc.generic.GenericDialect;
import io.tidemark.transforms.source.jdbc.mysql.MySqlDialect;
import io.tidemark.transforms.source.jdbc.oracle.OracleDialect;
import io.tidemark.transforms.source.jdbc.sqlserver.SqlServerDialect;
import io.tidemark.transforms.source.plugin.ExtractorSource;
import io.tidemark.transforms.source.plugin.TransformedSource;
import io.tidemark.transforms.source.postgres.PostgresSource;
import io.tidemark.transforms.store.Stores;

/** Chooses the source that the settings mean. */
final class Sources {
  private Sources() {}

  static Source of(ExtractSettings settings, Login login, Stores stores) {
    Jars jars = new Jars(settings.extensions().jars(), stores);
    Source source =
        switch (settings.connection().kind()) {
          case POSTGRESQL -> new PostgresSource(settings, login);
          case MYSQL -> new JdbcSource(new MySqlDialect(), settings, login, jars);
          case SQL_SERVER -> new JdbcSource(new SqlServerDialect(), settings, login, jars);
          case ORACLE -> new JdbcSource(new OracleDialect(), settings, login, jars);
          case OTHER_DATABASE -> new JdbcSource(new GenericDialect("\""), settings, login, jars);
          case EXTRACTOR -> new ExtractorSource(settings, login, jars);
        };
    return settings.extensions().transform() == null
        ? source
        : new TransformedSource(source, settings, jars);
  }
}
