package io.tidemark.transforms.beam;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tidemark.transforms.run.RunListener;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.List;
import java.util.Set;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;

class RangeDataSourceTest {
  /** Another version of JdbcIO, or a pool around the data source, may make these calls. */
  @Test
  void callsThatNeedNoAnswerAreHarmless() throws SQLException {
    DataSource source = RangeDataSource.of(List.of(), RunListener.NONE);
    try (Connection connection = source.getConnection();
        PreparedStatement statement =
            connection.prepareStatement(
                "any", ResultSet.TYPE_FORWARD_ONLY, ResultSet.CONCUR_READ_ONLY)) {
      connection.setAutoCommit(false);
      connection.setReadOnly(true);
      statement.setQueryTimeout(5);
      statement.clearParameters();
      connection.commit();

      assertThat(connection.isValid(1)).isTrue();
      assertThat(connection.isClosed()).isFalse();
      assertThat((Object) statement.getWarnings()).isNull();
      assertThat(statement.getFetchSize()).isZero();
      assertThat(Set.of(connection, statement, source)).contains(statement).hasSize(3);
      assertThatThrownBy(connection::getMetaData)
          .isInstanceOf(SQLFeatureNotSupportedException.class);
    }
  }
}
