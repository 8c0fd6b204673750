package e2e

import (
	"fmt"
	"maps"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/test/harness"
	"github.com/hawser-cd/hawser/test/harness/standin"
)

// ownedBy gives a manifest an owner reference to a live object, as an operator would.
func ownedBy(owner object, manifest string) string {
	reference := fmt.Sprintf("  ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s}]\n", owner.kind.GroupVersion(), owner.kind.Kind, owner.key.Name, owner.UID())
	return strings.Replace(manifest, "metadata:\n", "metadata:\n"+reference, 1)
}

// statefulSet has the claim template data. Its serviceName is immutable.
func statefulSet(name, serviceName, whenDeleted string) string {
	return "apiVersion: apps/v1\nkind: StatefulSet\n" + metadata(name, nil) + fmt.Sprintf(`spec:
  serviceName: %[2]s
  persistentVolumeClaimRetentionPolicy: {whenDeleted: %[3]s}
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: main, image: db}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`, name, serviceName, whenDeleted)
}

var _ = Describe("The Data hold", func() {
	It("covers what owns claims, directly or not, and lists the claims once for a whole prune", func() {
		role := unique("tenant")
		content, paths := numbered("plain", 20)
		content["owners.yaml"] = documents(statefulSet("db", "db", "Delete"), statefulSet("cache", "cache", "Retain"), configMap("cluster", "1"),
			"apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\n"+metadata(role, nil))
		staying, _ := numbered("staying", 25)
		maps.Copy(content, staying)
		app := deployApp(content)
		between := create(app.Namespace, ownedBy(app.Object("ConfigMap", "cluster"), configMap("instance", "1")))
		create(app.Namespace, ownedBy(between, volumeClaim("indirect")))
		create(app.Namespace, ownedBy(objectOf("ClusterRole", "", role), volumeClaim("of-tenant")))
		create(app.Namespace, ownedBy(app.Object("StatefulSet", "db"), volumeClaim("data-db-0")))

		app.Push(nil, append(paths, "owners.yaml")...)
		app.Await(HaveCondition(v1alpha1.ConditionDeletionHeld, "3 deletions", "indirect", "of-tenant", "data-db-0"))
		Eventually(deletions).Should(And(HaveLen(21), ContainElement("cache")))
		Expect(len(requests().In(app.Namespace).Where(func(r harness.Request) bool {
			return r.Verb == "list" && r.Resource == "persistentvolumeclaims"
		}))).To(BeNumerically("<", len(paths)))

		app.approveDeletions()
		Eventually(deletions).Should(ContainElements("db", "cluster", role))
	})

	It("covers a Namespace with workloads of others, and asks again for one that came later", func() {
		home := unique("home")
		app := deployApp(files{"a.yaml": configMap("a", "1"), "home.yaml": documents(namespace(home), placedIn(home, deployment("ours", "web:1")))})
		create(home, deployment("theirs", "web:1"))
		app.Push(nil, "home.yaml")
		app.Await(HaveCondition(v1alpha1.ConditionDeletionHeld, "1 deletion", "Deployment "+home+"/theirs"))

		// A reconcile that is still running could list the Job before the approval, which would then cover it.
		Eventually(objectOf("Deployment", home, "ours").Exists).Should(BeFalse())
		awaitRest()
		create(home, hookJob("late", "job:1"))
		app.approveDeletions()
		app.Await(HaveCondition(v1alpha1.ConditionDeletionHeld, "Job "+home+"/late"))
		Expect(deletions()).NotTo(ContainElement(home))
		app.approveDeletions()
		Eventually(deletions).Should(ContainElement(home))
	})

	It("covers a recreation by Force, while the rest of the wave applies", func() {
		app := deployApp(files{"db.yaml": statefulSet("db", "one", "Delete")}, syncOptions("Force=true"), withoutRetry)
		db := app.Object("StatefulSet", "db")
		first := db.UID()
		create(app.Namespace, ownedBy(db, volumeClaim("data-db-0")))
		app.Push(files{"db.yaml": documents(statefulSet("db", "two", "Delete"), hookJob("after", "job:1"))})
		app.Await(HaveCondition(v1alpha1.ConditionDeletionHeld, "StatefulSet", "data-db-0"), BeFailing("DeletionHeld"))
		Expect(db.UID()).To(Equal(first))
		Expect(app.Object("Job", "after").Exists()).To(BeTrue())

		app.approveDeletions()
		app.Await(BeSettled(), Not(HaveCondition(v1alpha1.ConditionDeletionHeld)))
		Expect(db.UID()).NotTo(Equal(first))
	})

	It("covers a hook that replaces its last run, and a revert lifts it", func() {
		version := func(value string) files {
			return files{"a.yaml": configMap("a", value), "hook.yaml": hookJob("restore", "job:1", "hook=PreSync")}
		}
		app := deployApp(version("1"))
		create(app.Namespace, ownedBy(app.Object("Job", "restore"), volumeClaim("restored")))
		app.Push(version("2"))
		app.Await(HaveCondition(v1alpha1.ConditionDeletionHeld, "Job", "restored"))

		app.Deploy(files{"a.yaml": configMap("a", "1")}, "hook.yaml")
		app.Await(Not(HaveCondition(v1alpha1.ConditionDeletionHeld)))
		Expect(deletions()).To(BeEmpty())
	})
})

var _ = It("Force recreates nothing in an Application with Prune=false", func() {
	app := deployApp(files{"job.yaml": hookJob("seed", "seed:1")}, syncOptions("Prune=false", "Force=true"), withoutRetry)
	app.Push(files{"job.yaml": hookJob("seed", "seed:2")})
	app.Await(BeFailing("seed", "protected", "Prune=false"))
	Expect(deletions()).To(BeEmpty())
})

var _ = Describe("A ConfigMap that a workload still uses", func() {
	release := func(config, image string) files {
		web := strings.Replace(deployment("web", image), "{name: main,", "{name: main, envFrom: [{configMapRef: {name: "+config+"}}],", 1)
		return files{"all.yaml": documents(configMap(config, "1"), web)}
	}

	It("is pruned after the rollout, and does not hold up a fix", func() {
		first := release("config-a", "web:1")
		first["unused.yaml"] = configMap("unused", "1")
		app := deployApp(first)
		app.HoldWorkloads(true)
		app.Await(BeAt(app.Push(release("config-b", "web:typo"), "unused.yaml")), HaveOperation(v1alpha1.OperationSucceeded))
		Eventually(app.resource("config-a")).Should(HaveField("Message", ContainSubstring("Deployment "+app.Namespace+"/web")))
		restartManager()

		app.Push(release("config-c", "web:2"))
		Eventually(app.image("web")).Should(Equal("web:2"))
		app.Refresh()
		Expect(deletions()).To(Equal([]string{"unused"}))
		app.HoldWorkloads(false)
		app.Await(BeSettled())
		Expect(deletions()).To(ConsistOf("unused", "config-a", "config-b"))
	})

	It("is pruned by itself after a manual sync, once the old ReplicaSet has no replicas", func() {
		app := deployApp(release("config-a", "web:1"))
		app.Edit(manual)
		app.HoldWorkloads(true)
		old := strings.Replace(release("config-a", "web:1")["all.yaml"], "kind: Deployment", "kind: ReplicaSet", 1)
		replicaSet := create(app.Namespace, ownedBy(app.Object("Deployment", "web"), strings.Split(old, "---\n")[1]))
		app.Push(release("config-b", "web:2"))
		app.Sync(v1alpha1.SyncOperation{})
		Expect(standin.MarkReady(ctx, cluster.Client, typed[appsv1.Deployment](app.Object("Deployment", "web")))).To(Succeed())

		Expect(app.Sync(v1alpha1.SyncOperation{Prune: true}).Phase).To(Equal(v1alpha1.OperationSucceeded))
		Expect(deletions()).To(BeEmpty())
		replicaSet.Patch("spec: {replicas: 0}")
		Eventually(deletions).Should(Equal([]string{"config-a"}))
	})
})
