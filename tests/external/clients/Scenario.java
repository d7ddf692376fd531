import java.util.*;
import java.util.concurrent.Callable;
import lindisc.client.*;
import lindisc.client.api.*;
import lindisc.client.model.*;

/** Uses the generated Java client, and prints what it saw as JSON. */
public class Scenario {
    static ApiClient connect() {
        var client = new ApiClient();
        client.updateBaseUri(System.getenv("LINDISC_URL"));
        return client;
    }

    static Problem problemOf(Callable<?> call) throws Exception {
        try {
            throw new AssertionError("Expected an error, and got " + call.call());
        } catch (ApiException error) {
            return connect().getObjectMapper().readValue(error.getResponseBody(), Problem.class);
        }
    }

    public static void main(String[] arguments) throws Exception {
        var client = connect();
        client.setRequestInterceptor(call -> call.header("Authorization", "Bearer " + System.getenv("LINDISC_KEY")));
        var training = new TrainingApi(client);
        var scoring = new ScoringApi(client);
        var samples = List.of(List.of(1.0, 2.0), List.of(2.0, 0.0), List.of(3.0, 1.0), List.of(2.0, 3.0));
        var probes = new PredictRequest().model("java").samples(List.of(List.of(1.0, 1.0), List.of(3.0, 3.0)));
        var seen = new HashMap<String, Object>();

        var first = training.trainMse(new TrainMseRequest().samples(samples).labels(List.of("w1", "w1", "w2", "w2"))
            .options(new MseOptions().positiveClass("w1")).alias("java"));
        var weights = new ArrayList<>(first.getBias());
        weights.addAll(first.getWeights().get(0));
        seen.put("weights", weights);
        seen.put("string_labels", scoring.predict(probes).getLabels());

        var second = training.trainMinMisclassification(new TrainMinMisclassificationRequest()
            .samples(samples).labels(List.of(2, 2, 1L << 40, 1L << 40))
            .options(new MinMisclassificationOptions().solver(MinMisclassificationOptions.SolverEnum.CG)));
        new AliasesApi(client).setAlias("java", new AliasRequest().model(second.getId()));
        var moved = scoring.predict(probes);
        seen.put("integer_labels", moved.getLabels());
        seen.put("alias_moved", moved.getModel().equals(second.getId()));

        var queued = training.trainLogisticWithHttpInfo(new TrainLogisticRequest().label("kind").background(true)
            .addRecordsItem(Map.of("grams", 120, "skin", "smooth", "kind", "apple"))
            .addRecordsItem(Map.of("grams", 170, "skin", "rough", "kind", "orange")));
        var model = queued.getData();
        var ended = Set.of(Model.StatusEnum.READY, Model.StatusEnum.FAILED);
        for (int round = 0; round < 600 && !ended.contains(model.getStatus()); round++) {
            Thread.sleep(100);
            model = new ModelsApi(client).getModel(model.getId());
        }
        seen.put("background", List.of(queued.getStatusCode(), model.getStatus()));
        seen.put("record_labels", scoring.predict(new PredictRequest().model(model.getId())
            .addRecordsItem(Map.of("grams", 180, "skin", "rough"))
            .addRecordsItem(Map.of("grams", 110, "skin", "smooth"))).getLabels());

        var once = new TrainMseRequest().samples(samples).labels(List.of(1, 1, 2, 2));
        var key = Map.of("Idempotency-Key", "java");
        if (!training.trainMse(once, key).getId().equals(training.trainMse(once, key).getId())) {
            throw new AssertionError("The key was not sent.");
        }

        var problem = problemOf(() -> training.trainMse(new TrainMseRequest().samples(samples).labels(List.of(1, 2))));
        seen.put("error", List.of(problem.getStatus(), problem.getCode(), problem.getErrors().get(0).getPointer()));
        problem = problemOf(() -> new AliasesApi(connect()).listAliases());
        seen.put("without_key", List.of(problem.getStatus(), problem.getCode()));
        System.out.println(client.getObjectMapper().writeValueAsString(seen));
    }
}
