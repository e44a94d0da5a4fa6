import org.apache.flink.table.functions.ScalarFunction;

/** A function that the cluster does not have. */
public class Shout extends ScalarFunction {
    public String eval(String text) {
        return text.toUpperCase();
    }
}
