package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What H2's compatibility mode can show of the Oracle dialect. */
class OracleOnH2Test extends H2Test {
  @BeforeEach
  void createCatalogue() throws SQLException {
    sql("RUNSCRIPT FROM 'classpath:/oracle-catalogue.sql'");
  }

  @Override
  String url() {
    return VendorOnH2.h2Url("jdbc:oracle:thin:@//localhost/" + database);
  }

  @Override
  List<String> sourceOptions() {
    return List.of(
        "--jdbcUrl=jdbc:oracle:thin:@//localhost/" + database,
        "--driverClass=" + VendorOnH2.class.getName());
  }

  @Test
  void numbersKeepTheirDigitsAndADateItsTime() throws Exception {
    sql(
        "CREATE TABLE c33 (id NUMBER(10) PRIMARY KEY, any_n NUMBER, fixed_n NUMBER(20,4), yr"
            + " NUMBER(4,0), born DATE)");
    insert("c33", 200, i -> i + ", 1, 1, 1987, NULL");
    sql("INSERT INTO c33 VALUES (2001, 0.375, 8.0625, 1987, '1987-03-04 05:06:07')");

    extract("--tables=c33", "--excludeColumns=id", "--where=id > 0");

    assertThat(files("SELECT any_n, fixed_n, yr, born::VARCHAR FROM {C33} WHERE born IS NOT NULL"))
        .containsExactly("0.375|8.0625|1987|1987-03-04 05:06:07");
    assertThat(
            run("extract", "--jdbcUrl=jdbc:oracle:thin:scott/s3cr3t@//localhost/db")
                .failed(2, "TIDEMARK_PASSWORD")
                .err())
        .doesNotContain("s3cr3t");
  }
}
