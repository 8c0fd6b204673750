package e2e

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/hawser-cd/hawser/api/v1alpha1"
)

var _ = Describe("Waves", func() {
	It("start once the wave before is healthy at its new generation", func() {
		version := func(tag string) files {
			return files{"all.yaml": documents(deployment("db", "db:"+tag, "sync-wave=-1"), configMap("web", tag))}
		}
		app := heldApp(version("1"))
		app.Await(BeWaiting("Sync wave -1", "Deployment", "db"))
		Expect(app.Value("web")()).To(BeNil())
		app.rollOut("db", "db:1")
		app.Await(BeSettled())

		app.Push(version("2"))
		app.Await(BeWaiting("Sync wave -1"))
		Expect(app.Value("web")()).To(Equal("1"))
		app.rollOut("db", "db:2")
		Eventually(app.Value("web")).Should(Equal("2"))
	})

	It("take up no worker while they wait for a hook or for health", func() {
		app := heldApp(files{"all.yaml": documents(hookJob("migrate", "v1", "hook=PreSync"), deployment("db", "db:1"), configMap("web", "1", "sync-wave=1"))})
		const noneBusy = `controller_runtime_active_workers{controller="sync"} 0`
		app.Await(BeWaiting("PreSync", "migrate"))
		Eventually(outputs["the metrics"]).Should(ContainSubstring(noneBusy))
		app.finishJob("migrate")
		app.Await(BeWaiting("Sync wave 0", "db"))
		Eventually(outputs["the metrics"]).Should(ContainSubstring(noneBusy))
	})

	It("do not wait when nothing follows", func() {
		app := heldApp(files{"all.yaml": deployment("web", "web:1")})
		app.Await(HaveOperation(v1alpha1.OperationSucceeded), HaveSync(v1alpha1.Synced), HaveHealth(v1alpha1.HealthProgressing))
	})

	It("fail on a Degraded object", func() {
		app := heldApp(files{"all.yaml": documents(hookJob("seed", "seed:1"), configMap("web", "1", "sync-wave=1"))}, withoutRetry)
		app.failJob("seed")
		app.Await(HaveOperation(v1alpha1.OperationFailed, "Job", "seed", "Degraded"), HaveCondition(v1alpha1.ConditionSyncError))
		Expect(app.Value("web")()).To(BeNil())
	})

	It("apply upwards, and prune and delete downwards", func() {
		ladder := func(prefix string) string {
			return documents(configMap(prefix+"2", "", "sync-wave=10"), configMap(prefix+"0", "", "sync-wave=-3"), configMap(prefix+"1", ""))
		}
		app := deployApp(files{"a.yaml": ladder("a")}, cascading)
		Expect(namesOf(requests(), "apply")).To(Equal([]string{"a0", "a1", "a2"}))
		app.Deploy(files{"b.yaml": ladder("b")})
		app.Deploy(nil, "a.yaml")
		app.Delete()
		Expect(deletions()).To(Equal([]string{"a2", "a1", "a0", "b2", "b1", "b0"}))
	})

	It("prune nothing while the Source cannot fetch, since another Application may be about to want it", func() {
		app := deployApp(files{"old.yaml": configMap("old", "", "sync-wave=1")})
		app.HoldWorkloads(true)
		app.Push(files{"db.yaml": deployment("db", "db:1"), "new.yaml": configMap("new", "1", "sync-wave=1")}, "old.yaml")
		app.Await(BeWaiting("Deployment", "db"))
		app.Repo.SetPassword("deploy", "unknown")
		app.Refresh()
		app.Await(BeFailing(v1alpha1.ReasonAuthenticationFailed))
		app.rollOut("db", "db:1")
		Eventually(app.Link("Sync").Field("status", "operation", "message")).Should(ContainSubstring("before anything is pruned"))
		Expect(deletions()).To(BeEmpty())

		app.Repo.SetPassword("", "")
		app.Refresh()
		app.Await(BeSettled())
		Expect(deletions()).To(Equal([]string{"old"}))
	})

	It("wait for the deletions of the wave before", func() {
		app := deployApp(files{"old.yaml": configMap("old", "")})
		app.Object("ConfigMap", "old").Patch(`metadata: {finalizers: [example.com/slow]}`)
		app.Push(files{"new.yaml": configMap("new", "1", "sync-wave=1")}, "old.yaml")
		app.Await(BeWaiting("ConfigMap", "old", "to go"))
		Expect(app.Value("new")()).To(BeNil())
		app.Object("ConfigMap", "old").Patch(`metadata: {finalizers: null}`)
		Eventually(app.Value("new")).Should(Equal("1"))
	})

	It("write nothing of a wave with an invalid object, and prune nothing before it", func() {
		app := deployApp(files{"old.yaml": configMap("old", "1")}, withoutRetry)
		app.Push(files{"new.yaml": documents(configMap("fine", "1", "sync-wave=1"), deployment("bad", "", "sync-wave=1"))}, "old.yaml")
		app.Await(BeFailing("SyncFailed", "Deployment", "bad", "new.yaml", "image"))
		Expect(app.Value("fine")()).To(BeNil())
		Expect(deletions()).To(BeEmpty())
	})

	It("bring a CRD and its objects in one sync, and a new field with its use", func() {
		group := toyGroup()
		app := deployApp(files{"all.yaml": documents(toy(group, "ball"), toyCRD(group, "sync-wave=3"))}, withoutRetry)
		ball := app.Object(group+"/v1/Toy", "ball")
		Expect(ball.Field("spec", "size")()).To(BeEquivalentTo(1))
		app.Deploy(files{"all.yaml": strings.ReplaceAll(documents(toy(group, "ball"), toyCRD(group)), "size", "width")})
		Expect(ball.Field("spec", "width")()).To(BeEquivalentTo(1))
	})

	It("check an object in its turn when it needs an earlier one", func() {
		home := unique("home")
		pod := "apiVersion: v1\nkind: Pod\n" + metadata("p", nil) + "spec: {priorityClassName: " + home + ", containers: [{name: c, image: i}]}\n"
		class := "apiVersion: scheduling.k8s.io/v1\nkind: PriorityClass\n" + metadata(home, nil) + "value: 1\n"
		app := newApp(files{"all.yaml": documents(placedIn(home, configMap("c", "1")), namespace(home), pod, class)}, withoutRetry)
		app.Await(HaveOperation(v1alpha1.OperationSucceeded), HaveSync(v1alpha1.Synced))
	})

	DescribeTable("name a bad annotation, and write nothing",
		func(annotation string) {
			app := deployApp(files{"old.yaml": configMap("old", "1")})
			since := awaitRest()
			app.Push(files{"new.yaml": configMap("new", "1", annotation)}, "old.yaml")
			key, value, _ := strings.Cut(annotation, "=")
			app.Await(BeFailing("new.yaml", key, fmt.Sprintf("%q", value)))
			Expect(since().Workloads().Writes()).To(BeEmpty())
		},
		Entry(nil, "sync-wave=first"), Entry(nil, "hook=PreSinc"), Entry(nil, "sync-options=Prune=flase"),
	)
})

var _ = Describe("Custom health", func() {
	It("names a key that applies to no kind", func() {
		const key = "resource.customizations.health.example.com.Toy"
		useSettings(map[string]string{key: `return {status = "Healthy"}`})
		newApp(files{"db.yaml": configMap("db", "1")}).Await(HaveCondition(v1alpha1.ConditionUnsupported, key, "names no kind"))
	})

	DescribeTable("gates a wave, and follows the settings with no restart",
		func(key, rule string) {
			group := toyGroup()
			useSettings(map[string]string{"resource.customizations." + key + "." + group + "_Toy": rule})
			app := newApp(files{"all.yaml": documents(toyCRD(group), toy(group, "ball"), configMap("after", "1", "sync-wave=1"))})
			app.Await(BeWaiting("Toy", "ball"))
			Expect(app.Value("after")()).To(BeNil())
			app.Object(group+"/v1/Toy", "ball").PatchStatus(`status: {phase: Inflated}`)
			app.Await(BeSettled())

			objectOf("ConfigMap", "hawser-system", "hawser-cm").Patch(fmt.Sprintf(`data: {"resource.customizations.%s.%s_Toy": "current: (("}`, key, group))
			app.Await(HaveHealth(v1alpha1.HealthUnknown), BeFailing("resource.customizations."+key))
		},
		Entry("in Lua", "health", `if obj.status and obj.status.phase == "Inflated" then return {status = "Healthy"} end return {status = "Progressing"}`),
		Entry("in CEL", "healthCEL", `current: status.phase == "Inflated"`),
	)
})
