package dawnline;

import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.JobListener;

/**
 * Fails a program that starts a second job. Dawnline fixes the job's id, so older versions of Flink take the second
 * job for the first, and report success without running it.
 */
public class OneJobListener implements JobListener {
    /** Each run of a jar loads this class again. A job may be reported to several instances of it. */
    private static JobClient first;

    public void onJobSubmitted(JobClient job, Throwable failure) {
        if (first == null) {
            first = job;
        } else if (job != null && job != first) {
            throw new IllegalStateException("the program starts more than one job, and a stream is one");
        }
    }

    public void onJobExecuted(JobExecutionResult result, Throwable failure) {}
}
