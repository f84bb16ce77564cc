import static org.apache.flink.api.common.typeinfo.Types.STRING;

import java.io.BufferedOutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.Map;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.cep.CEP;
import org.apache.flink.cep.pattern.Pattern;
import org.apache.flink.cep.pattern.conditions.IterativeCondition;
import org.apache.flink.cep.pattern.conditions.SimpleCondition;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.reader.TextLineInputFormat;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;

/** Peer RULE FILE runs a benchmark rule on an embedded Flink, and prints its matches as CSV. */
public final class Peer {
    // Checkpoints are off by default.
    private static final Map<String, String> SETTINGS = Map.of(
            "pipeline.object-reuse", "true",
            "pipeline.generic-types", "false", // fail rather than fall back on slow Kryo
            "state.backend.type", "hashmap",
            "jobmanager.bind-host", "127.0.0.1",
            "jobmanager.rpc.address", "127.0.0.1",
            "taskmanager.bind-host", "127.0.0.1",
            "taskmanager.host", "127.0.0.1",
            "rest.bind-address", "127.0.0.1",
            "rest.address", "127.0.0.1");

    // Flink has no PREV, so each step names the row before it with LAST.
    private static final String DIP = """
            SELECT t1, t2, t3 FROM ticks MATCH_RECOGNIZE (
              PARTITION BY symbol ORDER BY rowtime
              MEASURES strt.ts AS t1, LAST(down.ts) AS t2, LAST(up.ts) AS t3
              AFTER MATCH SKIP PAST LAST ROW
              PATTERN (strt down+ up+ stop) WITHIN INTERVAL '10' SECOND
              DEFINE down AS down.price < COALESCE(LAST(down.price, 1), strt.price),
                up AS up.price > COALESCE(LAST(up.price, 1), LAST(down.price)),
                stop AS stop.price <= LAST(up.price))""";

    /** Tick has public fields, so that Flink gives it its POJO serializer. */
    public static final class Tick {
        public long ts;
        public String symbol;
        public int price;
        public int volume;

        static Tick parse(String line) {
            int first = line.indexOf(','), second = line.indexOf(',', first + 1), third = line.indexOf(',', second + 1);
            Tick tick = new Tick();
            tick.ts = Long.parseLong(line, 0, first, 10);
            tick.symbol = line.substring(first + 1, second);
            tick.price = Integer.parseInt(line, second + 1, third, 10);
            tick.volume = Integer.parseInt(line, third + 1, line.length(), 10);
            return tick;
        }
    }

    public static void main(String[] args) throws Exception {
        System.setOut(new PrintStream(new BufferedOutputStream(System.out, 1 << 16)));
        System.out.println("t1,t2,t3");
        var env = StreamExecutionEnvironment.createLocalEnvironment(1, Configuration.fromMap(SETTINGS));
        var file = FileSource.forRecordStreamFormat(new TextLineInputFormat(), new Path(args[1])).build();
        DataStream<Tick> ticks = env.fromSource(file, WatermarkStrategy.noWatermarks(), "ticks")
                .filter(line -> !line.startsWith("ts,"))
                .map(Tick::parse)
                .assignTimestampsAndWatermarks(
                        WatermarkStrategy.<Tick>forMonotonousTimestamps().withTimestampAssigner((tick, none) -> tick.ts));
        DataStream<String> matches = switch (args[0]) {
            case "chain" -> sequence(useful(ticks).keyBy(tick -> tick.symbol), (b, a) -> b > a, (c, b) -> c > b);
            case "spread" -> sequence(useful(ticks), (b, a) -> b > a + 1500, (c, b) -> c < b - 3000);
            case "dip" -> dip(env, ticks);
            default -> throw new IllegalArgumentException("no rule is named " + args[0]);
        };
        matches.print();
        env.execute();
        System.out.flush();
    }

    // No step of chain or spread takes any other tick. cep derives this filter from the rule, and Flink must be given it.
    private static DataStream<Tick> useful(DataStream<Tick> ticks) {
        return ticks.filter(tick -> tick.volume <= 50 || tick.volume > 950);
    }

    private interface Prices extends java.io.Serializable {
        boolean hold(int price, int earlier);
    }

    private static DataStream<String> sequence(DataStream<Tick> ticks, Prices second, Prices third) {
        Pattern<Tick, Tick> pattern = Pattern.<Tick>begin("a").where(SimpleCondition.of(tick -> tick.volume > 990))
                .followedBy("b").where(SimpleCondition.of(tick -> tick.volume <= 50)).where(against("a", second))
                .followedBy("c").where(SimpleCondition.of(tick -> tick.volume > 950)).where(against("b", third))
                .within(Duration.ofSeconds(10));
        return CEP.pattern(ticks, pattern).inEventTime()
                .select(match -> match.get("a").get(0).ts + "," + match.get("b").get(0).ts + "," + match.get("c").get(0).ts, STRING);
    }

    private static IterativeCondition<Tick> against(String step, Prices prices) {
        return new IterativeCondition<>() {
            private static final long serialVersionUID = 1;

            @Override
            public boolean filter(Tick tick, Context<Tick> match) throws Exception {
                return prices.hold(tick.price, match.getEventsForPattern(step).iterator().next().price);
            }
        };
    }

    private static DataStream<String> dip(StreamExecutionEnvironment env, DataStream<Tick> ticks) {
        var tables = StreamTableEnvironment.create(env);
        tables.createTemporaryView("ticks", ticks,
                Schema.newBuilder().columnByMetadata("rowtime", "TIMESTAMP_LTZ(3)").watermark("rowtime", "SOURCE_WATERMARK()").build());
        return tables.toDataStream(tables.sqlQuery(DIP)).map(row -> row.getField(0) + "," + row.getField(1) + "," + row.getField(2));
    }
}
