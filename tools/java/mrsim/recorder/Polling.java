package mrsim.recorder;

import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Callable;
import java.util.function.Predicate;

/** Waits for a condition, with a timeout. */
public final class Polling {
  public static final Duration TIMEOUT = Duration.ofMinutes(10);
  private static final long MAX_INTERVAL_MS = 200;

  private Polling() {}

  public static void waitUntil(String description, Callable<Boolean> condition) throws Exception {
    poll(description, condition, isMet -> isMet);
  }

  /**
   * Calls {@code query} until {@code condition} accepts its result, and returns that result. The
   * timeout is an {@link Error}, so that no recorder mistakes it for an exception of Hadoop's.
   */
  public static <T> T poll(String description, Callable<T> query, Predicate<T> condition)
      throws Exception {
    Instant deadline = Instant.now().plus(TIMEOUT);
    for (long intervalMs = 1; ; intervalMs = Math.min(2 * intervalMs, MAX_INTERVAL_MS)) {
      T result = query.call();
      if (condition.test(result)) {
        return result;
      }
      if (Instant.now().isAfter(deadline)) {
        throw new AssertionError(
            "timed out after %d s waiting until %s".formatted(TIMEOUT.toSeconds(), description));
      }
      Thread.sleep(intervalMs);
    }
  }
}
