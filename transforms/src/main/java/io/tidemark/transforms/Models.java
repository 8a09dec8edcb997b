package io.tidemark.transforms;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.BigQuerySettings;
import io.tidemark.options.ExtractSettings;
import io.tidemark.options.Launch;
import io.tidemark.options.Locations;
import io.tidemark.options.ModelOptions;
import io.tidemark.options.OptionText;
import io.tidemark.options.model.Model;
import io.tidemark.options.model.ModelReader;
import io.tidemark.options.model.Step;
import io.tidemark.transforms.factory.ConfiguredEndpoints;
import io.tidemark.transforms.factory.RunFactory;
import io.tidemark.transforms.google.GoogleAccess;
import io.tidemark.transforms.model.ModelRun;
import io.tidemark.transforms.profile.Tolerances;
import io.tidemark.transforms.pushdown.SqlCheck;
import io.tidemark.transforms.run.Purpose;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.store.Stores;
import io.tidemark.transforms.store.TextFile;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the model that the options name, and describes a run of it. */
public final class Models {
  private Models() {}

  /**
   * Returns a new run, or throws a {@link BadOptionException} with all the file's mistakes. No
   * source is reached yet.
   */
  public static ModelRun describe(Purpose purpose, ModelOptions options, Launch launch) {
    String file = OptionText.required("model", options.getModel(), "nightly.yaml");
    Model model =
        ModelReader.read(
            options,
            new ModelReader.Context() {
              @Override
              public Launch launch() {
                return launch;
              }

              @Override
              public String read(String location) {
                boolean relative = Locations.isLocal(location) && !location.startsWith("/");
                String whole =
                    location.isEmpty()
                        ? file
                        : relative
                            ? file.substring(0, file.lastIndexOf('/') + 1) + location
                            : location;
                return TextFile.read(
                    RunFactory.stores(options, whole).at(whole), ModelReader.MAX_BYTES);
              }

              @Override
              public Step.Sql check(String sql, Step.Engine engine) {
                return SqlCheck.of(sql, engine);
              }

              @Override
              public Step.Profile checked(Step.Profile profile) {
                Optional.ofNullable(profile.limits())
                    .ifPresent(limits -> Tolerances.checkForm("tolerances", limits));
                return profile;
              }
            });
    String id = Run.newId();
    List<ExtractSettings> all =
        Stream.concat(model.steps().stream(), model.idleSteps().stream())
            .map(Step::settings)
            .filter(Objects::nonNull)
            .toList();
    List<String> outputs =
        model.steps().stream()
            .filter(step -> step.settings() != null && isStored(step))
            .map(step -> requireNonNull(step.settings()).output())
            .toList();
    Stores stores =
        RunFactory.stores(
            options,
            Stream.of(
                    outputs.stream(),
                    model.steps().stream().flatMap(step -> step.engine().jars().stream()),
                    all.stream()
                        .flatMap(
                            settings ->
                                Stream.concat(
                                    Stream.ofNullable(settings.connection().passwordFile()),
                                    settings.extensions().jars().stream())))
                .flatMap(Function.identity())
                .toArray(String[]::new));
    boolean callsGoogle =
        all.stream().anyMatch(ExtractSettings::callsGoogle)
            || model.steps().stream().anyMatch(step -> step.engine().dataset() != null);
    GoogleAccess google = callsGoogle ? GoogleAccess.of(options) : null;
    String home =
        stores.at(home(OptionText.optional(options.getTempLocation()), outputs, launch)).locate("");

    Map<Integer, Run> runs = new HashMap<>();
    for (int index = 0; index < model.steps().size(); index++) {
      Step step = model.steps().get(index);
      ExtractSettings settings = step.settings();
      if (settings != null) {
        runs.put(
            index,
            new Run(
                    Run.newId(),
                    purpose,
                    isStored(step)
                        ? settings
                        : settings.asPlainCopyTo(home + "/" + id + "/data/step" + index),
                    stores,
                    new ConfiguredEndpoints(google))
                .located());
      }
    }
    return new ModelRun(
        id,
        model,
        launch,
        home,
        runs,
        stores,
        google,
        launch.waits() ? null : OptionText.optional(options.getReport()));
  }

  private static boolean isStored(Step step) {
    return !(step.work() instanceof Step.Import copy) || copy.stored();
  }

  private static String home(@Nullable String tempLocation, List<String> outputs, Launch launch) {
    if (tempLocation != null) {
      return tempLocation + "/tidemark-models";
    } else if (launch.isInProcess()) {
      return System.getProperty("java.io.tmpdir")
          + "/tidemark-models-"
          + System.getProperty("user.name");
    }
    return outputs.stream()
        .filter(output -> !BigQuerySettings.isDataset(output))
        .findFirst()
        .map(output -> output + "/_tidemark/models")
        .orElseThrow(
            () ->
                new BadOptionException(
                    "On a cluster, this model needs a --tempLocation that all workers share."));
  }
}
