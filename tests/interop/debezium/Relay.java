import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.Header;
import io.debezium.engine.format.Json;
import java.io.FileReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Properties;
import java.util.function.Consumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Runs an embedded engine for each file of settings. Its events go to `relay.kafka` or to `relay.file`. */
public class Relay {
  public static void main(String[] paths) throws Exception {
    for (String path : paths) {
      var settings = new Properties();
      settings.load(new FileReader(path, StandardCharsets.UTF_8));
      String kafka = settings.getProperty("relay.kafka");
      var engine =
          DebeziumEngine.create(Json.class, Json.class, Json.class)
              .using(settings)
              .using((success, message, error) -> fail(message, error))
              .notifying(kafka != null ? toKafka(kafka) : toFile(settings.getProperty("relay.file")))
              .build();
      new Thread(engine).start();
    }
  }

  static Consumer<ChangeEvent<String, String>> toFile(String path) throws Exception {
    var file = new PrintStream(path, StandardCharsets.UTF_8);
    return event -> file.print(event.value() + "\n");
  }

  static Consumer<ChangeEvent<String, String>> toKafka(String address) {
    var text = new StringSerializer();
    var producer = new KafkaProducer<>(Map.of("bootstrap.servers", address), text, text);
    return event -> {
      var record = new ProducerRecord<>(event.destination(), event.key(), event.value());
      for (Header<String> header : event.<String>headers()) {
        record.headers().add(header.getKey(), header.getValue().getBytes(StandardCharsets.UTF_8));
      }
      producer.send(record);
    };
  }

  static void fail(String message, Throwable error) {
    new Exception(message, error).printStackTrace();
    Runtime.getRuntime().halt(1);
  }
}
