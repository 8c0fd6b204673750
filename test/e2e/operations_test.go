package e2e

import (
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/hawser-cd/hawser/api/v1alpha1"
)

var _ = Describe("Operations", func() {
	pair := func(value string) files {
		return files{"a.yaml": configMap("a", value), "b.yaml": configMap("b", value), "hook.yaml": configMap("hook", value, "hook=PreSync")}
	}

	It("sync some objects, with no hook and no history", func() {
		app := newApp(pair("1"), manual)
		only := func(name string) v1alpha1.SyncOperation {
			return v1alpha1.SyncOperation{Resources: []v1alpha1.SyncOperationResource{{Kind: "ConfigMap", Name: name}}}
		}
		Expect(app.Sync(only("a")).Phase).To(Equal(v1alpha1.OperationSucceeded))
		Expect(namesOf(requests(), "apply")).To(Equal([]string{"a"}))
		Expect(app.Get().Status.History).To(BeEmpty())
		Expect(app.Sync(only("typo")).Message).To(ContainSubstring("operation.sync.resources[0]"))

		app.Sync(v1alpha1.SyncOperation{SyncStrategy: &v1alpha1.SyncStrategy{Apply: &v1alpha1.SyncStrategyOptions{}}})
		Expect(namesOf(requests(), "apply")).To(Equal([]string{"a", "b"}))
	})

	It("rehearse in a dry run, and write nothing", func() {
		app := deployApp(pair("1"))
		app.Edit(manual)
		since := awaitRest()
		app.Push(files{"a.yaml": configMap("a", "2")}, "b.yaml")
		state := app.Sync(v1alpha1.SyncOperation{DryRun: true, Prune: true})
		Expect(state.Phase).To(Equal(v1alpha1.OperationSucceeded))
		Expect(state.SyncResult.Resources).To(ContainElements(
			And(HaveField("Name", "a"), HaveField("Message", ContainSubstring("/data/value"))), And(HaveField("Name", "b"), HaveField("Status", v1alpha1.ResultPruned))))
		app.Push(files{"bad.yaml": deployment("bad", "")})
		Expect(app.Sync(v1alpha1.SyncOperation{DryRun: true}).Phase).To(Equal(v1alpha1.OperationFailed))
		Expect(since().Workloads().Writes().Real()).To(BeEmpty())
	})

	It("sync another revision, even while the head is broken", func() {
		app := newApp(pair("1"), manual)
		good := must(app.Repo.Commit(pair("2")))
		app.Push(files{"a.yaml": "kind: ["})
		Expect(app.Sync(v1alpha1.SyncOperation{}).Phase).To(Equal(v1alpha1.OperationError))
		Expect(app.Sync(v1alpha1.SyncOperation{Revision: "no-such-branch"}).Message).To(ContainSubstring("no-such-branch"))
		// Slower than a reconcile will wait.
		git.Intercept(func(http.ResponseWriter, *http.Request) bool { time.Sleep(1200 * time.Millisecond); return false })
		Expect(app.Sync(v1alpha1.SyncOperation{Revision: good}).SyncResult.Revision).To(Equal(good))
		Expect(app.Value("a")()).To(Equal("2"))
	})

	It("keep a history of the given length", func() {
		app := deployApp(pair("0"), withSpec("revisionHistoryLimit: 2"))
		app.Deploy(pair("1"))
		last := app.Deploy(pair("2"))
		Expect(app.Get().Status.History).To(HaveExactElements(
			HaveField("ID", int64(1)), And(HaveField("ID", int64(2)), HaveField("Revision", last), HaveField("InitiatedBy.Automated", true))))
	})

	It("retry up to their limit, and then wait for a commit", func() {
		app := newApp(files{"a.yaml": placedIn("not-there", configMap("a", "1"))}, retrying(2))
		app.Await(HaveOperation(v1alpha1.OperationFailed, "not-there", "retried 2 times"), HaveCondition(v1alpha1.ConditionStalled))
		Consistently(awaitRest()).Should(BeEmpty())
	})

	It("succeed on a retry once the cause is gone", func() {
		late := unique("late")
		app := newApp(files{"a.yaml": placedIn(late, configMap("a", "1"))}, retrying(-1))
		app.Await(BeFailing("retry"))
		apply("", namespace(late))
		Expect(app.Await(BeSettled()).Status.History).To(HaveLen(1))
	})

	It("take the newest revision on a retry with refresh, and force by strategy", func() {
		app := deployApp(files{"job.yaml": hookJob("seed", "seed:1")})
		app.Edit(manual)
		app.Push(files{"bad.yaml": placedIn("not-there", configMap("bad", "1"))})
		app.Link("Application").Patch(`operation: {sync: {syncStrategy: {hook: {force: true}}}, retry: {limit: -1, refresh: true, backoff: {duration: 1ms}}}`)
		app.Await(BeFailing("not-there", "retry"))
		app.Deploy(files{"job.yaml": hookJob("seed", "seed:2")}, "bad.yaml")
		Expect(deletions()).To(Equal([]string{"seed"}))
	})

	It("do not start while the head is broken, but health is still watched", func() {
		app := deployApp(files{"a.yaml": configMap("a", "1"), "web.yaml": deployment("web", "web:1")}, withoutSelfHeal)
		app.Push(files{"a.yaml": "kind: ["})
		app.Await(BeFailing("a.yaml"), HaveHealth(v1alpha1.HealthHealthy))
		app.Object("Deployment", "web").Delete(background)
		app.Await(HaveHealth(v1alpha1.HealthMissing))
	})

	It("let a fix replace the endless retries of a bad commit", func() {
		app := deployApp(pair("1"), retrying(-1))
		app.Push(files{"bad.yaml": placedIn("not-there", configMap("bad", "1"))})
		app.Await(HaveField("Status.OperationState.RetryCount", BeNumerically(">=", 2)))
		app.Deploy(nil, "bad.yaml")
		app.Await(HaveOperation(v1alpha1.OperationSucceeded), Not(HaveCondition(v1alpha1.ConditionSyncError)))
	})

	stuck := func(tag string) files {
		return files{"all.yaml": documents(deployment("web", "web:"+tag), configMap("after", tag, "sync-wave=1"))}
	}

	It("let a fix supersede a stuck rollout", func() {
		app := heldApp(stuck("broken"))
		app.Await(BeWaiting("web"))
		app.Push(stuck("fixed"))
		app.rollOut("web", "web:fixed")
		app.Await(BeSettled())
		Expect(namesOf(requests(), "apply")).To(Equal([]string{"web", "web", "after"}))
	})

	It("let a running hook finish before they are superseded", func() {
		version := func(tag string) files {
			return files{"all.yaml": documents(hookJob("migrate", "m:"+tag, "hook=PreSync"), configMap("a", tag))}
		}
		app := heldApp(version("1"))
		first := app.awaitJob("migrate").UID
		app.Push(version("2"))
		app.Await(BeWaiting("superseded", "migrate"))
		Expect(app.Object("Job", "migrate").UID()).To(Equal(first))
		app.finishJob("migrate")
		app.HoldWorkloads(false)
		app.Await(BeSettled())
		Expect(namesOf(requests(), "apply")).To(Equal([]string{"migrate", "migrate", "a"}))
	})

	DescribeTable("are terminated, with their running hooks",
		func(ask func(object)) {
			app := heldApp(files{"all.yaml": documents(hookJob("migrate", "m:1", "hook=PreSync"), configMap("a", "1"))})
			app.Await(HaveOperation(v1alpha1.OperationRunning, "migrate"))
			ask(app.Link("Application"))
			app.Await(HaveOperation(v1alpha1.OperationFailed, "terminated"), Not(HaveField("Annotations", HaveKey(v1alpha1.TerminateAnnotation))))
			Eventually(app.jobs).Should(BeEmpty())
			Consistently(app.Value("a")).Should(BeNil())
		},
		Entry("by annotation", func(app object) { app.Annotate(v1alpha1.TerminateAnnotation, "true") }),
		Entry("by phase", func(app object) { app.PatchStatus(`status: {operationState: {phase: Terminating}}`) }),
	)

	It("time out", func() {
		useSettings(map[string]string{"controller.sync.timeout.seconds": "2"})
		heldApp(stuck("1")).Await(HaveOperation(v1alpha1.OperationFailed, "timed out", "controller.sync.timeout.seconds", "web"))
	})

	It("stop while suspended, though comparing goes on", func() {
		app := deployApp(pair("1"))
		app.Edit(withSpec("suspend: true"))
		since := awaitRest()
		commit := app.Push(pair("2"))
		app.Await(BeAt(commit), HaveSync(v1alpha1.OutOfSync), BeFailing("Suspended"))
		Expect(since().Workloads().Writes().Real()).To(BeEmpty())
		app.Edit(withSpec("suspend: false"))
		Eventually(app.Value("a")).Should(Equal("2"))
	})

	Context("that roll back", func() {
		var app *testApp
		BeforeEach(func() {
			app = deployApp(pair("good"))
			app.Deploy(pair("bad"))
			Expect(app.Sync(v1alpha1.SyncOperation{RollbackTo: new(int64(0))}).Phase).To(Equal(v1alpha1.OperationSucceeded))
			app.Await(HaveSync(v1alpha1.OutOfSync), HaveCondition(v1alpha1.ConditionRolledBack))
			Expect([]any{app.Value("a")(), app.Value("hook")()}).To(Equal([]any{"good", "bad"}))
		})

		It("hold under automation, through drift, a restart and another's commit, until the manifests change", func() {
			restartManager(emptyCache)
			app.Await(BeAt(app.Push(files{"README.md": "unrelated"})))
			app.Object("ConfigMap", "a").Patch(`data: {value: edited}`)
			Eventually(app.Value("a")).Should(Equal("good"))
			app.Deploy(pair("fixed"))
			Expect(app.Value("a")()).To(Equal("fixed"))
		})

		It("end when a person syncs", func() {
			Expect(app.Sync(v1alpha1.SyncOperation{RollbackTo: new(int64(9))}).Message).To(ContainSubstring("no entry with id 9"))
			app.Sync(v1alpha1.SyncOperation{})
			app.Await(BeSettled(), Not(HaveCondition(v1alpha1.ConditionRolledBack)))
			Expect(app.Value("a")()).To(Equal("bad"))
		})
	})
})
