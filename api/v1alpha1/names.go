package v1alpha1

// DefaultProject is the project of an object that names none.
const DefaultProject = "default"

// The two names of the cluster that the manager talks to.
const (
	InClusterServer = "https://kubernetes.default.svc"
	InClusterName   = "in-cluster"
)

// SelfRegisteredAnnotation is "true" on a repository Secret that someone registered with rights in
// its project alone. Such a Secret permits its repository only while no shared login covers that.
const SelfRegisteredAnnotation = "hawser.dev/self-registered"

// FieldManager owns the fields that Hawser applies.
const FieldManager = "hawser"

// Marks on the objects that Hawser deploys.
const (
	// ManagedLabel is "true" on every deployed object, so that watches can leave out the rest.
	ManagedLabel = "hawser.dev/managed"
	// OwnerAnnotation names the installation, the Sync and the marked object itself.
	OwnerAnnotation = "hawser.dev/owner"
	// HookRunAnnotation ties a hook to one phase of one attempt of one operation.
	HookRunAnnotation = "hawser.dev/hook-run"
	// HookFinalizer keeps a hook until its outcome is recorded.
	HookFinalizer = "hawser.dev/hook"
)

// Labels, annotations and finalizers on Hawser's own kinds.
const (
	// GeneratedLabel is "true" on a Source, Render or Sync that was made for an Application.
	GeneratedLabel = "hawser.dev/generated"
	// RefreshRequestAnnotation makes a Source, Render or Sync look again whenever its value changes.
	// The value is copied to status.lastHandledRefresh once it has.
	RefreshRequestAnnotation = "hawser.dev/refresh"
	// HardRefreshPrefix starts a refresh request that trusts no cache.
	HardRefreshPrefix = "hard-"
	// AcceptRevisionAnnotation on an Application or Render names a revision whose render may lose objects
	// although a file or the tool is no longer recognized.
	AcceptRevisionAnnotation = "hawser.dev/accept-revision"
	// OperationIDAnnotation tells one request in an Application's operation field from the next.
	OperationIDAnnotation = "hawser.dev/operation-id"
	// TerminateAnnotation on an Application stops its running operation, and is then removed.
	TerminateAnnotation = "hawser.dev/terminate"
	// DeletedByAnnotation on an Application or Sync says that a controller deleted it, not a person.
	DeletedByAnnotation = "hawser.dev/deleted-by"
	// LeaveClusterAnnotation says what becomes of the objects in a cluster that a destination no
	// longer names: "delete:CLUSTER", "orphan:CLUSTER", or "forget:CLUSTER" for one that is gone.
	LeaveClusterAnnotation = "hawser.dev/leave-cluster"
	// OverridesAnnotation on an Application lists, as JSON, the edits by people that stand against what Git says.
	OverridesAnnotation = "hawser.dev/overrides"
	// ShardLabel names the shard that works on a Sync, and on the Application and Render of its name.
	ShardLabel = "hawser.dev/shard"
	// ShardTermAnnotation tells which run of that shard it is.
	ShardTermAnnotation = "hawser.dev/shard-term"
	// Finalizer lets a controller clean up before its object goes.
	Finalizer = "hawser.dev/finalizer"
)

// The label of a Secret that holds a project's age keys, and its value.
const (
	KeySecretLabel = "hawser.dev/secret-type"
	KeySecretSOPS  = "sops"
)

// Names that Hawser reads as Argo CD does.
const (
	RefreshAnnotation           = "argocd.argoproj.io/refresh"
	DeletionApprovedAnnotation  = "argocd.argoproj.io/deletion-approved"
	NotifiedAnnotation          = "notified.notifications.argoproj.io"
	SyncWaveAnnotation          = "argocd.argoproj.io/sync-wave"
	SyncOptionsAnnotation       = "argocd.argoproj.io/sync-options"
	CompareOptionsAnnotation    = "argocd.argoproj.io/compare-options"
	HookAnnotation              = "argocd.argoproj.io/hook"
	HookDeletePolicyAnnotation  = "argocd.argoproj.io/hook-delete-policy"
	IgnoreHealthcheckAnnotation = "argocd.argoproj.io/ignore-healthcheck"
	SecretTypeLabel             = "argocd.argoproj.io/secret-type"
	// ResourcesFinalizer makes the deletion of an Application cascade. It may end in
	// "/foreground" or "/background".
	ResourcesFinalizer = "resources-finalizer.argocd.argoproj.io"
)

// ProjectOrDefault returns the project that a spec's project field means.
func ProjectOrDefault(project string) string {
	if project == "" {
		return DefaultProject
	}
	return project
}
