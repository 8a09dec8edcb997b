package io.tidemark.options;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tidemark.options.Launch.Workers;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CatalogSettingsTest {
  private static CatalogSettings of(String option, String value, Launch launch) {
    return CatalogSettings.from(
        OptionSet.build(IcebergOptions.class, Map.of("output", "iceberg:shop", option, value)),
        launch);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "token",
        "credential",
        "jdbc.password",
        "rest.auth.basic.password",
        "header.Authorization",
        "header.X-Api-Key",
        "rest.secret-access-key",
        "urn:ietf:params:oauth:token-type:jwt"
      })
  void aSecretIsNotSentToACluster(String name) {
    assertThatThrownBy(
            () ->
                of(
                    "catalogProperties",
                    "type=glue;" + name + "=s3cr3t",
                    new Launch(Workers.CLUSTER, true)))
        .hasMessageContaining("Put " + name)
        .hasMessageNotContaining("s3cr3t");
  }

  @Test
  void aValueInTheFileMayHoldASemicolon() {
    CatalogSettings settings = of("catalogPropertiesFile", "/etc/catalog", Launch.LOCAL);

    assertThat(settings.allProperties("type = glue\r\n\r\n# A note\njdbc.password=ab;cd=e"))
        .isEqualTo(Map.of("type", "glue", "jdbc.password", "ab;cd=e"));
  }
}
