package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/test/harness/gitserver"
)

const reshuffleSteps = 24

// reshuffleSeeds returns the seeds in RESHUFFLE_SEEDS, which are separated by commas.
func reshuffleSeeds() (entries []TableEntry) {
	seeds := os.Getenv("RESHUFFLE_SEEDS")
	if seeds == "" {
		seeds = "1"
	}
	for seed := range strings.SplitSeq(seeds, ",") {
		number, err := strconv.ParseUint(seed, 10, 64)
		if err != nil {
			panic("RESHUFFLE_SEEDS: " + err.Error())
		}
		entries = append(entries, Entry("with the seed "+seed, number))
	}
	return entries
}

var _ = DescribeTable("Random moves, renames, typos, outages and kills lose nothing", func(seed uint64) {
	r := newReshuffle(seed)
	r.settle()
	uids := map[string]types.UID{}
	for name, item := range r.items {
		uids[name] = r.set.App("").Object(item.kind, name).UID()
	}
	secret := r.set.App("").Object("Secret", "db")
	secretUID, password := secret.UID(), secret.Field("data", "password")()
	Expect(password).NotTo(BeEmpty())

	steps := []func(){r.move, r.move, r.move, r.rename, r.rename, r.mistype, r.mistype, r.correct, r.correct, r.edit, r.drop, r.outage, r.kill}
	for range reshuffleSteps {
		steps[r.random.IntN(len(steps))]()
		// Some commits come in a burst, and others meet a manager that has caught up.
		time.Sleep([]time.Duration{0, 200 * time.Millisecond, 1500 * time.Millisecond}[r.random.IntN(3)])
	}
	git.Intercept(nil)
	r.typos = map[*folder]typo{}
	r.push()
	r.settle()

	for name, item := range r.items {
		object := r.set.App("").Object(item.kind, name)
		if item.folder != nil || item.kind == "PersistentVolumeClaim" {
			Expect(object.UID()).To(Equal(uids[name]), "%s %s was recreated", item.kind, name)
		} else {
			Eventually(object.Exists).Should(BeFalse(), "%s %s left Git, and was not pruned", item.kind, name)
		}
	}
	Expect([]any{secret.UID(), secret.Field("data", "password")()}).To(Equal([]any{secretUID, password}))
}, reshuffleSeeds())

// reshuffle models two repositories whose Applications all deploy to one namespace. A parent in the
// first repository has children in both, and an ApplicationSet over the folders of the second.
type reshuffle struct {
	random  *rand.Rand
	parent  *testApp
	set     *testSet
	repos   [2]*gitserver.Repo
	folders []*folder
	items   map[string]*item
	// typos maps a folder, or nil for that of the parent, to what is wrong with it.
	typos map[*folder]typo
	// pushed holds the files at the head of each repository.
	pushed [2]files
	serial int
}

// folder is the source of one Application.
type folder struct {
	name string
	repo int
	// generated says that the set makes the Application, and not the parent.
	generated bool
	// chart says that the folder is a Helm chart that generates a password.
	chart bool
	// base is set if the folder is a Kustomize overlay, and names the folder that has its objects.
	base    string
	version int
}

// item is an object that moves between folders. Its folder is nil once it has left Git.
type item struct {
	kind   string
	folder *folder
}

type typo int

const (
	brokenYAML typo = iota + 1
	lostKind
	wrongPath
)

func newReshuffle(seed uint64) *reshuffle {
	r := &reshuffle{random: rand.New(rand.NewPCG(seed, seed)), items: map[string]*item{}, typos: map[*folder]typo{}}
	r.set = planSet(files{"README.md": "the fleet"})
	r.parent = &testApp{Name: unique("parent"), Namespace: r.set.Name, Repo: newRepo(files{"README.md": "the platform"})}
	r.repos = [2]*gitserver.Repo{r.parent.Repo, r.set.Repo}
	r.folders = []*folder{
		{repo: 0}, {repo: 0, base: "bases/first"}, {repo: 1},
		{repo: 1, generated: true}, {repo: 1, generated: true, base: "bases/second"}, {repo: 1, generated: true, chart: true},
	}
	for i, f := range r.folders {
		f.name = r.nextName()
		r.items[fmt.Sprint("anchor-", i)] = &item{kind: "ConfigMap", folder: f}
	}
	for i := range 9 {
		r.items[fmt.Sprint("item-", i)] = &item{kind: []string{"ConfigMap", "Deployment", "PersistentVolumeClaim"}[i%3], folder: r.anyFolder()}
	}
	r.push()
	r.parent.Create(atPath("parent"))
	return r
}

func (r *reshuffle) nextName() string {
	r.serial++
	return fmt.Sprint("f", r.serial)
}

func (r *reshuffle) anyFolder() *folder { return r.folders[r.random.IntN(len(r.folders))] }

// anyItem returns an object that is still in Git. The anchors stay, so that no folder becomes empty.
func (r *reshuffle) anyItem() (string, *item) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(r.items)), func(name string) bool {
		return r.items[name].folder == nil || strings.HasPrefix(name, "anchor")
	})
	name := names[r.random.IntN(len(names))]
	return name, r.items[name]
}

func (r *reshuffle) move() {
	name, moved := r.anyItem()
	moved.folder = r.anyFolder()
	GinkgoWriter.Println("move", name, "to", moved.folder.name)
	r.pushAdditionsFirst(moved.folder.repo)
}

// rename gives a folder and its Application a new name, and may hand it from the parent to the set or back.
func (r *reshuffle) rename() {
	f := r.anyFolder()
	before := f.name
	f.name = r.nextName()
	f.generated = f.repo == 1 && (r.random.IntN(4) > 0) == f.generated
	GinkgoWriter.Println("rename", before, "to", f.name, "generated:", f.generated)
	if r.random.IntN(2) == 0 {
		r.typos[f] = typo(1 + r.random.IntN(3))
		GinkgoWriter.Println("with the typo", r.typos[f])
	}
	if f.generated {
		r.pushAdditionsFirst(1)
	} else {
		r.pushAdditionsFirst(0)
	}
}

func (r *reshuffle) mistype() {
	if r.random.IntN(5) == 0 {
		r.typos[nil] = brokenYAML
		GinkgoWriter.Println("mistype the parent")
	} else {
		f := r.anyFolder()
		r.typos[f] = typo(1 + r.random.IntN(3))
		GinkgoWriter.Println("mistype", f.name, r.typos[f])
	}
	r.push()
}

func (r *reshuffle) correct() {
	GinkgoWriter.Println("correct the typos, and end the outage")
	git.Intercept(nil)
	clear(r.typos)
	r.push()
}

func (r *reshuffle) edit() {
	GinkgoWriter.Println("edit every folder")
	for _, f := range r.folders {
		f.version++
	}
	r.push()
}

func (r *reshuffle) drop() {
	const mostDropped = 3
	if len(slices.DeleteFunc(slices.Collect(maps.Values(r.items)), func(i *item) bool { return i.folder != nil })) < mostDropped {
		name, dropped := r.anyItem()
		dropped.folder = nil
		GinkgoWriter.Println("drop", name)
		r.push()
	}
}

func (r *reshuffle) outage() {
	repo := r.random.IntN(len(r.repos))
	GinkgoWriter.Println("take down repository", repo)
	takeDown(r.repos[repo])
}

func (r *reshuffle) kill() {
	manager.Kill()
	empty := r.random.IntN(2) == 0
	GinkgoWriter.Println("kill the manager; empty cache:", empty)
	if empty {
		emptyCache()
	}
	Expect(manager.Start(ctx)).To(Succeed())
}

func (r *reshuffle) push() { r.pushAdditionsFirst(0) }

// pushAdditionsFirst commits to the repository that gains something, and then to the other one. If
// both change, only the second push sends a webhook.
func (r *reshuffle) pushAdditionsFirst(gaining int) {
	var last *gitserver.Repo
	for _, repo := range []int{gaining, 1 - gaining} {
		content := r.content(repo)
		if maps.Equal(content, r.pushed[repo]) {
			continue
		}
		last = r.repos[repo]
		must(last.Apply(gitserver.Change{Files: content, Delete: slices.Collect(maps.Keys(r.pushed[repo]))}))
		r.pushed[repo] = content
	}
	if last != nil {
		Expect(manager.Notify(ctx, last.URL(), gitserver.DefaultBranch)).To(Succeed())
	}
}

func (r *reshuffle) appOf(f *folder) *testApp {
	app := r.set.App(f.name)
	app.Repo = r.repos[f.repo]
	return app
}

func (f *folder) path() string {
	if f.generated {
		return "fleet/" + f.name
	}
	return "apps/" + f.name
}

func (r *reshuffle) content(repo int) files {
	content := files{}
	for _, f := range r.folders {
		if f.repo == repo {
			r.addFolder(content, f)
		}
		if repo == 0 && !f.generated {
			path := f.path()
			if r.typos[f] == wrongPath {
				path += "x"
			}
			content["parent/"+f.name+".yaml"] = childManifest(r.appOf(f), path)
		}
	}
	if repo == 0 {
		content["parent/set.yaml"] = r.set.Manifest(
			fmt.Sprintf("generators: [{git: {repoURL: %q, directories: [{path: 'fleet/*'}]}}]", r.set.Repo.URL()),
			fmt.Sprintf("template: {metadata: {name: '%s-{{path.basename}}', labels: {element: any}}, spec: {source: {path: '{{path}}'}}}", r.set.Name))
		if r.typos[nil] != 0 {
			content["parent/set.yaml"] += "broken: ["
		}
	}
	return content
}

func (r *reshuffle) addFolder(content files, f *folder) {
	manifests := f.path() + "/"
	if f.chart {
		content[manifests+"Chart.yaml"] = "{apiVersion: v2, name: db, version: 1.0.0}"
		manifests += "templates/"
		content[manifests+"secret.yaml"] = "{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {password: {{ randAlphaNum 16 | b64enc | quote }} }}"
	}
	if f.base != "" {
		content[manifests+"kustomization.yaml"] = kustomization("../../" + f.base)
		manifests = f.base + "/"
	}
	var resources []string
	for name, item := range r.items {
		if item.folder != f {
			continue
		}
		resources = append(resources, name+".yaml")
		manifest := map[string]string{
			"ConfigMap": configMap(name, fmt.Sprint(f.version)), "Deployment": deployment(name, fmt.Sprint("web:", f.version)), "PersistentVolumeClaim": volumeClaim(name),
		}[item.kind]
		switch anchor := strings.HasPrefix(name, "anchor"); {
		case anchor && r.typos[f] == brokenYAML:
			manifest += "broken: ["
		case anchor && r.typos[f] == lostKind:
			manifest = strings.TrimPrefix(manifest, "apiVersion: v1\nkind: ConfigMap\n")
		}
		content[manifests+name+".yaml"] = manifest
	}
	if f.base != "" {
		content[manifests+"kustomization.yaml"] = kustomization(slices.Sorted(slices.Values(resources))...)
	}
}

// settle waits until every Application has applied the head of its repository.
func (r *reshuffle) settle() {
	GinkgoHelper()
	var heads [2]string
	for i, repo := range r.repos {
		heads[i] = strings.TrimSpace(must(repo.Git("rev-parse", "HEAD")))
		Expect(manager.Notify(ctx, repo.URL(), gitserver.DefaultBranch)).To(Succeed())
	}
	r.parent.Await(BeAt(heads[0]))
	for _, f := range r.folders {
		r.appOf(f).Await(BeAt(heads[f.repo]), HaveCondition(v1alpha1.ConditionReady))
	}
}
