package e2e

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/hawser-cd/hawser/api/v1alpha1"
)

func frontService(ports string, annotations ...string) string {
	return "apiVersion: v1\nkind: Service\n" + metadata("front", annotations) + "spec:\n  ports: " + ports + "\n"
}

var _ = Describe("Sync options", func() {
	It("are refused when misspelt, and nothing is deleted", func() {
		app := deployApp(files{"a.yaml": configMap("a", "1"), "b.yaml": configMap("b", "1"), "c.yaml": configMap("c", "1")})
		app.Object("ConfigMap", "c").Annotate(v1alpha1.SyncOptionsAnnotation, "Prune=flase")
		app.Push(nil, "c.yaml")
		Eventually(app.resource("c")).Should(HaveField("Message", And(HavePrefix("kept"), ContainSubstring("Prune=flase"))))
		app.Edit(syncOptions("Prune=flase"))
		app.Await(BeFailing("spec.syncPolicy.syncOptions", "Prune=flase"), HaveCondition(v1alpha1.ConditionInvalidSpecError))
		app.Push(nil, "b.yaml")
		Expect(app.Sync(v1alpha1.SyncOperation{Prune: true}).Phase).To(Equal(v1alpha1.OperationError))
		Expect(deletions()).To(BeEmpty())
	})

	It("PruneLast prunes once everything is healthy", func() {
		app := heldApp(files{"old.yaml": configMap("old", "1")}, syncOptions("PruneLast=true"))
		app.Await(BeSettled())
		app.Push(files{"web.yaml": deployment("web", "web:1")}, "old.yaml")
		app.Await(BeWaiting("Deployment", "web"))
		Expect(deletions()).To(BeEmpty())
		app.rollOut("web", "web:1")
		Eventually(app.Value("old")).Should(BeNil())
	})

	DescribeTable("PrunePropagationPolicy decides on the dependents",
		func(policy string, left any) {
			app := deployApp(files{"a.yaml": configMap("a", "1"), "owner.yaml": configMap("owner", "1")}, syncOptions("PrunePropagationPolicy="+policy))
			create(app.Namespace, configMap("dependent", "1")).Patch(fmt.Sprintf(
				`metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: %s}]}`, app.Object("ConfigMap", "owner").UID()))
			app.Deploy(nil, "owner.yaml")
			Eventually(app.Object("ConfigMap", "dependent").Exists).Should(Equal(left))
		},
		Entry(nil, "orphan", true), Entry(nil, "background", false),
	)

	It("CreateNamespace makes the namespace, keeps its metadata and never prunes it", func() {
		home := objectOf("Namespace", "", unique("made"))
		labelled := func(labels map[string]string) option {
			return func(a *v1alpha1.Application) {
				a.Spec.Destination.Namespace = home.key.Name
				a.Spec.SyncPolicy.ManagedNamespaceMetadata = &v1alpha1.ManagedNamespaceMetadata{Labels: labels}
			}
		}
		app := deployApp(files{"a.yaml": configMap("a", "1")}, cascading, syncOptions("CreateNamespace=true"), labelled(map[string]string{"tier": "gold"}))
		Expect(home.Get().GetLabels()).To(HaveKeyWithValue("tier", "gold"))
		app.Edit(labelled(map[string]string{"team": "shop"}))
		app.Await(BeSettled())
		Expect(home.Get().GetLabels()).To(And(HaveKey("team"), Not(HaveKey("tier"))))
		app.Delete()
		Expect(home.UID()).NotTo(BeEmpty())
	})

	It("Replace drops what others added, and later removals still show", func() {
		app := deployApp(files{"a.yaml": configMap("a", "1", "sync-options=Replace=true")})
		a := app.Object("ConfigMap", "a")
		a.Patch(`data: {theirs: "1"}`)
		app.Deploy(files{"a.yaml": configMap("a", "2", "sync-options=Replace=true") + "  extra: \"1\"\n"})
		Expect(a.Field("data")()).To(Equal(map[string]any{"value": "2", "extra": "1"}))
		app.Deploy(files{"a.yaml": configMap("a", "2", "sync-options=Replace=true")})
		Expect(a.Field("data")()).To(Equal(map[string]any{"value": "2"}))
	})

	It("Force recreates for an immutable field, and only with Force", func() {
		app := deployApp(files{"job.yaml": hookJob("seed", "seed:1")}, withoutRetry)
		first := app.Object("Job", "seed").UID()
		app.Push(files{"job.yaml": hookJob("seed", "seed:2")})
		app.Await(BeFailing("immutable", "Force=true"))
		Expect(app.Object("Job", "seed").UID()).To(Equal(first))

		app.Push(files{"job.yaml": hookJob("seed", "", "sync-options=Force=true")})
		app.Await(BeFailing("image: Required value"), Not(BeFailing("Force=true")))
		Expect(app.Object("Job", "seed").UID()).To(Equal(first))

		app.Deploy(files{"job.yaml": hookJob("seed", "seed:2", "sync-options=Force=true")})
		Expect(app.Object("Job", "seed").UID()).NotTo(Equal(first))
	})

	It("Force does not trade a Service for one whose address is another's", func() {
		app := deployApp(files{"front.yaml": frontService("[{port: 80}]")}, syncOptions("Force=true"), withoutRetry)
		taken := create(app.Namespace, strings.Replace(frontService("[{port: 80}]"), "front", "other", 1)).Field("spec", "clusterIP")()
		app.Push(files{"front.yaml": frontService("[{port: 80}]") + fmt.Sprintf("  clusterIP: %s\n", taken)})
		app.Await(BeFailing("SyncFailed", "clusterIP"))
		Expect(deletions()).To(BeEmpty())
	})

	It("Force never recreates a volume", func() {
		app := newApp(files{"all.yaml": volumeClaim("store")}, syncOptions("Force=true"), withoutRetry)
		app.Await(HaveSync(v1alpha1.Synced))
		app.Push(files{"all.yaml": strings.Replace(volumeClaim("store"), "ReadWriteOnce", "ReadWriteMany", 1)})
		app.Await(BeFailing("store", "data would go with it"))
		Expect(deletions()).To(BeEmpty())
	})

	DescribeTable("an invalid edit leaves the working object",
		func(options ...string) {
			app := deployApp(files{"front.yaml": frontService("[{port: 80}]")}, syncOptions(options...), withoutRetry)
			uid := app.Object("Service", "front").UID()
			app.Push(files{"front.yaml": frontService("")})
			app.Await(BeFailing("SyncFailed", "spec.ports", "Required value"))
			Expect(app.Object("Service", "front").UID()).To(Equal(uid))
		},
		Entry("without Force"), Entry("with Force", "Force=true"), Entry("with Force and Replace", "Force=true", "Replace=true"),
	)

	It("Validate=false drops unknown fields, which are otherwise refused", func() {
		odd := strings.Replace(deployment("web", "web:1"), "name: main", "name: main, colour: red", 1) + "  flavour: sweet\n"
		app := newApp(files{"web.yaml": odd}, withoutRetry)
		app.Await(BeFailing("web.yaml", "field not declared"))
		app.Edit(syncOptions("Validate=false", "ApplyOutOfSyncOnly=true", "ServerSideApply=true"))
		app.Await(BeSettled())
	})

	It("SkipDryRunOnMissingResource lets an earlier wave bring the kind", func() {
		group := toyGroup()
		app := heldApp(files{"all.yaml": documents(deployment("operator", "o:1"), toy(group, "ball", "sync-wave=1"))}, withoutRetry)
		app.Await(BeFailing("UnknownKind", "Toy", "SkipDryRunOnMissingResource"))
		app.Edit(syncOptions("SkipDryRunOnMissingResource=true"))
		app.Await(BeWaiting("operator"))
		crd := create("", toyCRD(group))
		Eventually(crd.Field("status", "acceptedNames", "kind")).Should(Equal("Toy"))
		Eventually(func() string { return kubectl("api-resources", "--api-group", group) }).Should(ContainSubstring("toys"))
		app.rollOut("operator", "o:1")
		app.Await(BeSettled())
	})
})

var _ = Describe("Ignored differences", func() {
	replicas := func(app *testApp) func() any { return app.Object("Deployment", "web").Field("spec", "replicas") }
	ignoring := func(rule string) option {
		return withSpec("ignoreDifferences: [{group: apps, kind: Deployment, " + rule + "}]")
	}

	DescribeTable("are no drift, and RespectIgnoreDifferences keeps them through a sync",
		func(rule string) {
			app := deployApp(files{"web.yaml": deployment("web", "web:1")}, ignoring(rule), syncOptions("RespectIgnoreDifferences=true"))
			app.Object("Deployment", "web").Patch(`spec: {replicas: 4}`)
			app.Refresh()
			app.Await(BeSettled())
			Expect(replicas(app)()).To(BeEquivalentTo(4))
			app.Deploy(files{"web.yaml": deployment("web", "web:2")})
			Expect(app.image("web")()).To(Equal("web:2"))
			Expect(replicas(app)()).To(BeEquivalentTo(4))

			app.Edit(syncOptions())
			app.Deploy(files{"web.yaml": deployment("web", "web:3")})
			Expect(replicas(app)()).To(BeEquivalentTo(1))
		},
		Entry(nil, "jsonPointers: [/spec/replicas]"), Entry(nil, "jqPathExpressions: [.spec.replicas]"), Entry(nil, "managedFieldsManagers: [person]"),
		Entry(nil, `jqPathExpressions: ['.spec["repl" + "icas"]']`),
	)

	It("name a bad expression", func() {
		newApp(files{"web.yaml": deployment("web", "web:1")}, ignoring(`jqPathExpressions: [".spec["]`)).
			Await(BeFailing("spec.ignoreDifferences[0].jqPathExpressions"))
	})

	It("come from the settings too, as do exclusions", func() {
		app := deployApp(files{"web.yaml": deployment("web", "web:1"), "a.yaml": configMap("a", "1")}, withoutSelfHeal)
		app.Object("Deployment", "web").Patch(`spec: {replicas: 4}`)
		app.Await(HaveSync(v1alpha1.OutOfSync))
		useSettings(map[string]string{
			"resource.customizations.ignoreDifferences.apps_Deployment": "jsonPointers: [/spec/replicas]",
			"resource.exclusions": `[{apiGroups: [""], kinds: [ConfigMap]}]`,
		})
		app.Await(BeSettled(), HaveCondition(v1alpha1.ConditionExcludedResourceWarning, "ConfigMap a"))
		app.Deploy(files{"b.yaml": configMap("b", "1")}, "a.yaml")
		Expect([]any{app.Value("a")(), app.Value("b")()}).To(Equal([]any{"1", nil}))
	})

	It("leave out an IgnoreExtraneous leftover", func() {
		app := deployApp(files{"a.yaml": configMap("a", "1"), "b.yaml": configMap("b", "1", "compare-options=IgnoreExtraneous")}, withoutPrune)
		app.Deploy(nil, "b.yaml")
		Expect(app.resource("b")().RequiresPruning).To(BeTrue())
	})

	It("do not hide a field that was put back by hand and then changed again", func() {
		app := deployApp(files{"a.yaml": configMap("a", "1")}, withoutSelfHeal)
		for _, step := range []struct {
			value string
			want  v1alpha1.SyncStatusCode
		}{{"2", v1alpha1.OutOfSync}, {"1", v1alpha1.Synced}, {"3", v1alpha1.OutOfSync}} {
			app.Object("ConfigMap", "a").Patch(fmt.Sprintf(`data: {value: %q}`, step.value))
			app.Await(HaveSync(step.want))
		}
	})
})
