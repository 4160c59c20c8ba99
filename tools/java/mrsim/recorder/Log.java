package mrsim.recorder;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.Appender;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.appender.AbstractAppender;
import org.apache.logging.log4j.core.config.Configurator;
import org.apache.logging.log4j.core.config.Property;

/** Collects what Hadoop logs at INFO and above. */
public final class Log {
  public record Line(String level, String logger, String message) {}

  private static List<Line> lines = new ArrayList<>();

  private Log() {}

  public static void capture(Predicate<LogEvent> filter) {
    capture(filter, logger -> logger.replace("org.apache.hadoop.", ""));
  }

  public static void capture(Predicate<LogEvent> filter, UnaryOperator<String> abbreviateLogger) {
    Appender appender =
        new AbstractAppender("recording", null, null, false, Property.EMPTY_ARRAY) {
          @Override
          public void append(LogEvent event) {
            if (filter.test(event)) {
              String message = event.getMessage().getFormattedMessage();
              addLine(
                  event.getLevel().name(), abbreviateLogger.apply(event.getLoggerName()), message);
            }
          }
        };
    appender.start();
    ((Logger) LogManager.getRootLogger()).addAppender(appender);
    Configurator.setRootLevel(Level.INFO);
  }

  public static synchronized void addLine(String level, String logger, String message) {
    lines.add(new Line(level, logger, message));
  }

  /** Returns the lines logged since the previous call. */
  public static synchronized List<Line> takeLines() {
    List<Line> taken = lines;
    lines = new ArrayList<>();
    return taken;
  }
}
