import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringEncoder;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.filesystem.rollingpolicies.OnCheckpointRollingPolicy;

/** Writes "1,WORD", "2,WORD" and so on to a folder. With a third argument, it then tries to start a second job. */
public class Counting {
    public static void main(String[] args) throws Exception {
        String word = args[1];
        for (int job = 1; job < args.length; job++) {
            StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
            FileSink<String> sink = FileSink.forRowFormat(new Path(args[0]), new SimpleStringEncoder<String>())
                    .withRollingPolicy(OnCheckpointRollingPolicy.build())
                    .build();
            flink.fromSource(new NumberSequenceSource(1, 1_000_000), WatermarkStrategy.noWatermarks(), "numbers")
                    .map(id -> {
                        Thread.sleep(20);
                        return id + "," + word;
                    }, Types.STRING)
                    .sinkTo(sink);
            flink.executeAsync();
        }
    }
}
