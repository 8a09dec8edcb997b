package io.tidemark.options;

import com.fasterxml.jackson.annotation.JsonIgnore;
import org.apache.beam.sdk.options.Description;
import org.apache.beam.sdk.options.Hidden;
import org.apache.beam.sdk.options.PipelineOptions;
import org.jspecify.annotations.Nullable;

/** Code from users' own jars. */
public interface ExtensionOptions extends PipelineOptions {
  @Description(
      "JDBC drivers: jar files or folders, local, hdfs://, gs:// or s3://. The program's lib/ext is"
          + " always searched.")
  @Nullable String getDriverJars();

  void setDriverJars(String value);

  @Description("The driver's class, if the URL alone does not find it.")
  @Nullable String getDriverClass();

  void setDriverClass(String value);

  @Description("Jar files or folders that hold the extractor or the transform.")
  @Nullable String getPluginJars();

  void setPluginJars(String value);

  @Description("The class of a custom extractor, in place of --jdbcUrl.")
  @Nullable String getExtractor();

  void setExtractor(String value);

  @Description("The extractor's configuration, as 'name=value;name=value'.")
  @Hidden
  @JsonIgnore
  @Nullable String getExtractorConfig();

  void setExtractorConfig(String value);

  @Description("The class of a transform that every row passes through.")
  @Nullable String getTransform();

  void setTransform(String value);

  @Description(
      "The transform's configuration, as 'name=value;name=value'. It is part of the job, so it must"
          + " hold no secret.")
  @Nullable String getTransformConfig();

  void setTransformConfig(String value);
}
