package io.tidemark.pipelines;

import io.tidemark.options.OptionSet;
import java.io.IOException;
import java.net.URL;
import java.util.Collections;
import java.util.Enumeration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.options.PipelineOptionsFactory;

/** Recognizes Beam's own options, and avoids loading them when none is given. */
final class BeamOptions {
  private static final Pattern OPTIONAL_MODULE =
      Pattern.compile("/beam-(?!sdks-java-core)[^/]*\\.jar!");

  private BeamOptions() {}

  static boolean isKnown(String name) {
    String setter = "set" + Character.toUpperCase(name.charAt(0)) + name.substring(1);
    return Stream.concat(
            Stream.of(PipelineOptions.class),
            PipelineOptionsFactory.getRegisteredOptions().stream())
        .flatMap(options -> Stream.of(options.getMethods()))
        .anyMatch(method -> method.getName().equals(setter));
  }

  /**
   * Hides the runners, the Google modules and Beam's own options from Beam's search for plug-ins,
   * because they double the start-up time. They stay visible if the runner or an argument may need
   * them. Call this before any use of Beam.
   */
  static void loadOnlyWhatIsNeeded(List<String> words) {
    Set<String> ours = new HashSet<>(List.of("jobName", "tempLocation"));
    for (Command command : Command.values()) {
      ours.addAll(OptionSet.declaredBy(command.options).keySet());
    }
    Stream<String> given =
        words.stream()
            .filter(word -> word.startsWith("--"))
            .map(word -> word.substring(2).replaceFirst("(?s)=.*", ""));
    if (!Runners.prefersLocalRunner() || !given.allMatch(ours::contains)) {
      return;
    }
    Thread thread = Thread.currentThread();
    thread.setContextClassLoader(
        new ClassLoader(thread.getContextClassLoader()) {
          @Override
          public Enumeration<URL> getResources(String name) throws IOException {
            List<URL> found = Collections.list(super.getResources(name));
            if (name.startsWith("META-INF/services/org.apache.beam.")) {
              boolean listsOptions = name.endsWith("PipelineOptionsRegistrar");
              found.removeIf(url -> listsOptions || OPTIONAL_MODULE.matcher(url.getPath()).find());
            }
            return Collections.enumeration(found);
          }
        });
  }
}
