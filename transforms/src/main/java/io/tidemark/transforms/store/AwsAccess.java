package io.tidemark.transforms.store;

import io.tidemark.options.BadOptionException;
import io.tidemark.transforms.fault.Failure;
import java.io.Serializable;
import java.net.URI;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.core.exception.SdkClientException;
import software.amazon.awssdk.http.apache5.Apache5HttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;
import software.amazon.awssdk.services.s3.S3ServiceClientConfiguration;

/**
 * Where the launcher's AWS settings say that S3 is. Workers go to the same place, but find their
 * own credentials, so that no key is part of a job.
 *
 * @param endpoint null for Amazon's own
 */
record AwsAccess(String region, @Nullable URI endpoint) implements Serializable {
  /** Enough for the lanes of one machine, and for the files that a commit moves side by side. */
  private static final int MAX_CONNECTIONS = 128;

  private static final Map<AwsAccess, S3Client> CLIENTS = new ConcurrentHashMap<>();

  static AwsAccess ofThisProcess() {
    try (S3Client usual = builder().build()) {
      S3ServiceClientConfiguration settings = usual.serviceClientConfiguration();
      return new AwsAccess(settings.region().id(), settings.endpointOverride().orElse(null));
    } catch (SdkClientException e) {
      throw new BadOptionException(
          String.valueOf(e.getMessage()).contains("region")
              ? "S3 needs a region. Set AWS_REGION, or give one in your AWS profile."
              : "The AWS settings cannot be used: %s.".formatted(Failure.innermostLine(e)));
    }
  }

  /**
   * Returns this process's client. Other servers than Amazon's rarely have a host name for each
   * bucket.
   */
  S3Client client() {
    return CLIENTS.computeIfAbsent(
        this,
        key -> {
          S3ClientBuilder builder = builder().region(Region.of(region));
          return (endpoint == null
                  ? builder.crossRegionAccessEnabled(true)
                  : builder.endpointOverride(endpoint).forcePathStyle(true))
              .build();
        });
  }

  private static S3ClientBuilder builder() {
    return S3Client.builder()
        .httpClientBuilder(Apache5HttpClient.builder().maxConnections(MAX_CONNECTIONS));
  }
}
