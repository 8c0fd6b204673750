package e2e

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/test/harness"
)

var background = client.PropagationPolicy(metav1.DeletePropagationBackground)

var _ = Describe("Hooks", func() {
	It("run by phase, each after the one before has finished", func() {
		app := heldApp(files{"all.yaml": documents(
			hookJob("pre", "i", "hook=PreSync"), hookJob("during", "i", "hook=Sync"), hookJob("post", "i", "hook=PostSync"),
			hookJob("fail", "i", "hook=SyncFail"), configMap("never", "", "hook=Skip"), deployment("web", "web:1"),
		)})
		app.Await(BeWaiting("PreSync hook", "pre"))
		Expect(namesOf(requests(), "apply")).To(Equal([]string{"pre"}))
		app.finishJob("pre")
		app.finishJob("during")
		app.Await(BeWaiting("Deployment", "web"))
		Expect(app.Object("Job", "post").Exists()).To(BeFalse())
		app.rollOut("web", "web:1")
		app.finishJob("post")
		state := app.Await(BeSettled()).Status.OperationState
		Expect(namesOf(requests(), "apply")).To(Equal([]string{"pre", "web", "during", "post"}))
		Expect(state.SyncResult.Resources).To(ContainElement(And(
			HaveField("Name", "post"), HaveField("HookType", v1alpha1.PhasePostSync), HaveField("HookPhase", v1alpha1.OperationSucceeded))))
		Expect(app.awaitJob("post").Finalizers).To(BeEmpty())
	})

	It("stop the sync when they fail, and start SyncFail and the delete policies", func() {
		app := heldApp(files{"all.yaml": documents(
			hookJob("pre", "i", "hook=PreSync", "hook-delete-policy=HookFailed"), configMap("web", "1"),
			configMap("report", "1", "hook=SyncFail", "hook-delete-policy=HookSucceeded"),
		)}, withoutRetry)
		app.failJob("pre")
		app.Await(HaveOperation(v1alpha1.OperationFailed, "PreSync hook", "pre"))
		Expect(app.Value("web")()).To(BeNil())
		Expect(app.Value("report")()).To(Equal("1"))
		Eventually(app.Object("Job", "pre").Exists).Should(BeFalse())
	})

	It("start no SyncFail hook after a failed first dry run", func() {
		app := newApp(files{"all.yaml": documents(deployment("bad", ""), configMap("report", "1", "hook=SyncFail"))}, withoutRetry)
		app.Await(HaveOperation(v1alpha1.OperationFailed))
		Expect(namesOf(requests(), "apply")).To(BeEmpty())
	})

	It("complete a generateName, run again when only they change, and not for a repair", func() {
		version := func(image string) files {
			return files{"hook.yaml": generated(hookJob("migrate-", image, "hook=PreSync", "hook-delete-policy=HookSucceeded")), "web.yaml": configMap("web", "1")}
		}
		app := deployApp(version("m:1"))
		commit := app.Deploy(version("m:2"))
		app.Object("ConfigMap", "web").Patch(`data: {value: edited}`)
		app.Await(HaveOperation(v1alpha1.OperationSucceeded, "repaired"), HaveField("Status.History", HaveLen(2)))
		Expect(namesOf(requests(), "apply")).To(HaveExactElements(HavePrefix("migrate-"), "web", HavePrefix("migrate-"+commit[:7]+"-presync-"), "web"))
		Expect(app.jobs()).To(BeEmpty())
	})

	It("tell Helm's install from its upgrade", func() {
		version := func(value string) files {
			return files{"all.yaml": documents(configMap("web", value), configMap("test", value, "helm.sh/hook=test"),
				configMap("install", value, "helm.sh/hook=pre-install"), configMap("upgrade", value, "helm.sh/hook=post-upgrade"))}
		}
		deployApp(version("1")).Deploy(version("2"))
		Expect(namesOf(requests(), "apply")).To(Equal([]string{"install", "web", "web", "upgrade"}))
	})

	It("do not count the last sync's run as this one's", func() {
		version := func(tag string) files {
			return files{"all.yaml": documents(hookJob("migrate", "m:1", "hook=PreSync", "hook-delete-policy=BeforeHookCreation"), deployment("web", "web:"+tag))}
		}
		app := heldApp(version("1"))
		first := app.awaitJob("migrate").UID
		app.finishJob("migrate")
		Eventually(app.image("web")).Should(Equal("web:1"))
		// The Application may still show the first sync's wait for the same hook.
		commit := app.Push(version("2"))
		app.Await(BeWaiting("syncing "+v1alpha1.ShortRevision(commit), "PreSync hook", "migrate"))
		Expect(app.awaitJob("migrate").UID).NotTo(Equal(first))
		Consistently(app.image("web")).Should(Equal("web:1"))
		app.finishJob("migrate")
		Eventually(app.image("web")).Should(Equal("web:2"))
	})

	It("never delete a namesake that is no hook", func() {
		app := planApp(newRepo(files{"all.yaml": configMap("taken", "hook", "hook=PreSync")}))
		create(app.Namespace, configMap("taken", "theirs"))
		app.Create(withoutRetry).Await(BeFailing("taken", "neither Hawser's nor a hook"))
		Expect(app.Value("taken")()).To(Equal("theirs"))
	})

	It("never delete a volume or a protected object by their policy", func() {
		version := func(value string) files {
			return files{"all.yaml": documents(
				volumeClaim("store", "hook=PreSync", "hook-delete-policy=BeforeHookCreation,HookSucceeded"),
				configMap("kept", value, "helm.sh/hook=pre-install,pre-upgrade", "helm.sh/resource-policy=keep"),
			)}
		}
		app := deployApp(version("1"))
		app.Deploy(version("2"))
		Expect(app.Value("kept")()).To(Equal("2"))
		Expect(deletions()).To(BeEmpty())
	})

	It("do not run PreDelete again when PostDelete is retried", func() {
		app := heldApp(files{"all.yaml": documents(configMap("before", "1", "hook=PreDelete"), configMap("web", "1"), hookJob("after", "i", "hook=PostDelete"))}, cascading)
		app.Await(BeSettled())
		app.Link("Application").Delete()
		app.failJob("after")
		app.Await(HaveCondition(v1alpha1.ConditionDeletionError))
		app.HoldWorkloads(false)
		Eventually(app.Link("Application").Exists).Should(BeFalse())
		Expect(namesOf(requests(), "apply")).To(Equal([]string{"web", "before", "after", "after"}))
	})

	Context("that vanish", func() {
		var app *testApp
		BeforeEach(func() {
			app = heldApp(files{"all.yaml": documents(hookJob("migrate", "i", "hook=PreSync")+"  ttlSecondsAfterFinished: 0\n", configMap("web", "1"))}, withoutRetry)
			app.Await(BeWaiting("migrate"))
		})
		finishAndDelete := func() {
			app.finishJob("migrate")
			Expect(client.IgnoreNotFound(cluster.Client.Delete(ctx, app.Object("Job", "migrate").stub(), background))).To(Succeed())
		}

		DescribeTable("after finishing let the sync go on",
			func(vanish func(func())) {
				vanish(finishAndDelete)
				app.Await(BeSettled())
				Eventually(app.jobs).Should(BeEmpty())
				Expect(namesOf(requests(), "apply")).To(Equal([]string{"migrate", "web"}))
			},
			Entry("while the manager runs", func(do func()) { do() }),
			Entry("while it is stopped", func(do func()) { restartManager(do) }),
		)

		It("before finishing fail it", func() {
			app.Object("Job", "migrate").Delete(background)
			app.Await(HaveOperation(v1alpha1.OperationFailed, "migrate", "deleted before it finished"))
			Eventually(app.jobs).Should(BeEmpty())
		})

		It("past their finalizer fail it", func() {
			restartManager(func() {
				app.Object("Job", "migrate").Patch(`metadata: {finalizers: null}`)
				app.Object("Job", "migrate").Delete(background)
			})
			app.Await(HaveOperation(v1alpha1.OperationFailed, "migrate", "vanished"))
		})
	})

	It("run before and after a cascade", func() {
		app := heldApp(files{"all.yaml": documents(
			hookJob("before", "i", "hook=PreDelete"), configMap("web", "1"), hookJob("after", "i", "hook=PostDelete", "hook-delete-policy=HookSucceeded"),
		)}, cascading)
		app.Await(BeSettled())
		app.Link("Application").Delete()
		app.Await(BeWaiting("PreDelete hook", "before"))
		Expect(app.Value("web")()).To(Equal("1"))
		app.finishJob("before")
		app.awaitJob("after")
		Expect(app.Value("web")()).To(BeNil())
		app.finishJob("after")
		Eventually(app.Link("Application").Exists).Should(BeFalse())
		Expect(app.Object("Job", "after").Exists()).To(BeFalse())
	})

	It("block a cascade while they fail, until the objects are orphaned", func() {
		app := heldApp(files{"all.yaml": documents(hookJob("before", "i", "hook=PreDelete"), configMap("web", "1"))}, cascading)
		app.Await(BeSettled())
		app.Link("Application").Delete()
		app.failJob("before")
		app.Await(HaveCondition(v1alpha1.ConditionDeletionError, "PreDelete hook", "retry"))
		app.Link("Application").Patch(`metadata: {finalizers: [hawser.dev/finalizer]}`)
		Eventually(app.Link("Application").Exists).Should(BeFalse())
		Expect(app.Value("web")()).To(Equal("1"))
	})
})

func (a *testApp) jobs() []batchv1.Job {
	jobs := &batchv1.JobList{}
	Expect(cluster.Client.List(ctx, jobs, client.InNamespace(a.Namespace))).To(Succeed())
	return jobs.Items
}

var _ = Describe("An upgrade with hooks", func() {
	version := func(tag string) files {
		return files{"all.yaml": documents(
			generated(hookJob("pre-", "m:"+tag, "hook=PreSync", "hook-delete-policy=HookSucceeded")),
			hookJob("post", "m:"+tag, "hook=PostSync"), configMap("only-in-"+tag, tag), deployment("web", "web:"+tag),
		)}
	}
	// upgrade calls strike after every write that the upgrade makes, and checks what is left when it is done.
	upgrade := func(strike func(harness.Request) error, revive func()) {
		app := deployApp(version("1"))
		since := awaitRest()
		manager.Proxy.Intercept(harness.Hooks{After: func(request harness.Request) error {
			if one := (harness.Requests{request}).Writes().Real(); len(one.In(app.Namespace)) > 0 || len(one) > 0 && request.Resource == "syncs" {
				return strike(request)
			}
			return nil
		}})
		commit := app.Push(version("2"))
		Eventually(func() *v1alpha1.Application {
			revive()
			return app.Get()
		}).WithTimeout(2 * time.Minute).Should(And(BeAt(commit), BeSettled()))
		manager.Proxy.Intercept(harness.Hooks{})
		revive()

		applied := namesOf(since(), "apply")
		Expect(slices.DeleteFunc(applied, func(name string) bool { return name != "post" && !strings.HasPrefix(name, "pre-") })).
			To(HaveExactElements(HavePrefix("pre-"), "post"))
		Expect(app.Get().Status.History).To(HaveLen(2))
		Eventually(app.jobs).Should(HaveExactElements(And(HaveField("Name", "post"), HaveField("Finalizers", BeEmpty()))))
		managed := &corev1.ConfigMapList{}
		Expect(cluster.Client.List(ctx, managed, client.InNamespace(app.Namespace), client.HasLabels{v1alpha1.ManagedLabel})).To(Succeed())
		Expect(managed.Items).To(HaveExactElements(HaveField("Name", "only-in-2")))
	}

	It("repeats no hook and leaks no object when the manager is killed after each write", func() {
		var kills atomic.Int32
		upgrade(func(harness.Request) error {
			kills.Add(1)
			manager.Kill()
			return nil
		}, func() { _ = manager.Start(ctx) }) // it may be killed before it is ready
		Expect(kills.Load()).To(BeNumerically(">", 10))
	})

	DescribeTable("does the same when the answer is lost",
		func(resources ...string) {
			upgrade(func(request harness.Request) error {
				if slices.Contains(resources, request.Resource) {
					return errors.New("lost")
				}
				return nil
			}, func() {})
		},
		Entry("to each write of a hook", "jobs"), Entry("to each other write", "syncs", "configmaps", "deployments"),
	)
})
