{{/* What every pod of the release has. Takes the root and the id of a user. */}}
{{- define "watchbill.podBasics" -}}
# Or a Service named watchbill would set WATCHBILL_PORT to tcp://...
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ last . }}
  runAsGroup: {{ last . }}
  fsGroup: {{ last . }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with (first .).Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Takes the value of `sandbox` for a container that runs agents' commands. */}}
{{- define "watchbill.containerSecurity" -}}
securityContext:
  readOnlyRootFilesystem: true
  {{- if eq . "privileged" }}
  privileged: true
  {{- else }}
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  {{- end }}
  {{- if eq . "userNamespace" }}
  # The kernel mounts a new /proc only where the old one is wholly visible.
  procMount: Unmasked
  {{- end }}
  {{- if has . (list "userNamespace" "privileged") }}
  # The default profiles forbid new namespaces and mounts.
  seccompProfile: {type: Unconfined}
  appArmorProfile: {type: Unconfined}
  {{- end }}
{{- end }}

{{- define "watchbill.image" -}}
image: {{ printf "%s:%s" (.Values.image.repository | default "watchbill") (include "watchbill.text" (.Values.image.tag | default .Chart.AppVersion)) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{/* Takes a dictionary of values and sources. */}}
{{- define "watchbill.variables" -}}
{{- range $name, $value := . }}
- name: {{ quote $name }}
  {{- if kindIs "map" $value }}
  valueFrom: {{ toJson $value }}
  {{- else }}
  value: {{ include "watchbill.text" $value | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Takes the root and the name of a key. A pod does not start without that key. */}}
{{- define "watchbill.fromSecret" -}}
valueFrom: {secretKeyRef: {name: {{ quote (first .).Values.existingSecret }}, key: {{ last . }}}}
{{- end }}

{{- define "watchbill.environment" -}}
{{- $v := .Values }}
{{- $name := include "watchbill.name" . }}
{{- $env := dict
  "WATCHBILL_HOST" "0.0.0.0"
  "WATCHBILL_PORT" 8790
  "WATCHBILL_DATA_DIR" "/var/lib/watchbill"
  "WATCHBILL_WORKSPACES" "/etc/watchbill/workspaces"
  "WATCHBILL_LOG_FORMAT" "json"
  "WATCHBILL_DRAIN_SECONDS" $v.worker.drainSeconds
  "WATCHBILL_SANDBOX" (ternary "unconfined" "bubblewrap" (eq $v.sandbox "unconfined")) }}
{{- if $v.postgres.bundled }}
  {{- $_ := set $env "DATABASE_URL" (printf "postgresql://watchbill:$(WATCHBILL_SERVERS_PASSWORD)@%s-postgres:5432/watchbill" $name) }}
{{- end }}
{{- if $v.valkey.bundled }}
  {{- $_ := set $env "REDIS_URL" (printf "redis://:$(WATCHBILL_SERVERS_PASSWORD)@%s-valkey:6379" $name) }}
{{- end }}
{{- if $v.policy }}{{ $_ := set $env "WATCHBILL_POLICY" "/etc/watchbill/policy/policy.yaml" }}{{ end }}
{{- if $v.ingress.enabled }}{{ $_ := set $env "WATCHBILL_PUBLIC_URL" (printf "https://%s" $v.ingress.host) }}{{ end }}
{{- if eq $v.console "disabled" }}{{ $_ := set $env "WATCHBILL_CONSOLE" "off" }}
{{- else if ne $v.console "ingress" }}{{ $_ := set $env "WATCHBILL_CONSOLE_URL" "http://localhost:8790" }}{{ end }}
{{- range $variable, $value := $v.env }}{{ $_ := set $env $variable $value }}{{ end -}}
envFrom:
  - secretRef: {name: {{ quote $v.existingSecret }}}
env:
  {{- /* Without these, each pod would quietly make a key or start a database of its own. */}}
  {{- range include "watchbill.secretKeys" . | splitList " " | compact }}
  - name: {{ . }}
    {{- include "watchbill.fromSecret" (list $ .) | nindent 4 }}
  {{- end }}
  {{- include "watchbill.variables" $env | trim | nindent 2 }}
{{- end }}

{{/* A container that runs `watchbill`. Takes the root, its role, and its arguments. */}}
{{- define "watchbill.container" -}}
{{- $root := index . 0 }}{{ $role := index . 1 }}{{ $v := $root.Values -}}
name: {{ $role }}
{{ include "watchbill.image" $root }}
args: {{ toJson (index . 2) }}
terminationMessagePolicy: FallbackToLogsOnError
{{ include "watchbill.containerSecurity" (ternary $v.sandbox "" (eq $role "worker")) }}
resources: {{ toJson (ternary $v.worker $v.gateway (eq $role "worker")).resources }}
{{ include "watchbill.environment" $root }}
volumeMounts:
  - {name: data, mountPath: /var/lib/watchbill}
  - {name: tmp, mountPath: /tmp}
  {{- if ne $role "migrate" }}
  - {name: workspaces, mountPath: /etc/watchbill/workspaces, readOnly: true}
  {{- if $v.policy }}
  - {name: policy, mountPath: /etc/watchbill/policy, readOnly: true}
  {{- end }}
  {{- end }}
  {{- if and (eq $role "worker") (ne $v.sandbox "disabled") }}
  - {name: threads, mountPath: /var/lib/watchbill/threads}
  {{- end }}
  {{- include "watchbill.commonMounts" $root | trim | nindent 2 }}
{{- end }}

{{- define "watchbill.commonMounts" -}}
{{- if .Values.privateCA }}
- {name: certificates, mountPath: /etc/ssl/certs, readOnly: true}
{{- end }}
{{- range .Values.pods.volumeMounts }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{- define "watchbill.helperResources" -}}
resources: {requests: {cpu: 10m, memory: 32Mi}, limits: {memory: 512Mi}}
{{- end }}

{{/* The pod of a gateway, a worker or the job, but for `containers`. Takes the root and that role. */}}
{{- define "watchbill.pod" -}}
{{- $root := first . }}{{ $role := last . }}{{ $v := $root.Values }}{{ $name := include "watchbill.name" $root }}
{{- $serves := ne $role "migrate" }}{{ $git := $v.workspaces.git -}}
metadata:
  labels: {{ toJson (merge (include "watchbill.selector" . | fromYaml) $v.pods.labels) }}
  annotations: {{ toJson $v.pods.annotations }}
spec:
  {{- include "watchbill.podBasics" (list $root 10001) | nindent 2 }}
  {{- /* Left out, it would keep its last value, which Kubernetes copies back from an older field. */}}
  serviceAccountName: {{ $v.pods.serviceAccountName | default "default" | quote }}
  automountServiceAccountToken: {{ and (eq $role "worker") (not (empty $v.pods.serviceAccountName)) }}
  nodeSelector: {{ toJson $v.pods.nodeSelector }}
  tolerations: {{ toJson $v.pods.tolerations }}
  initContainers:
    {{- if $v.privateCA }}
    - name: certificates
      {{- include "watchbill.image" $root | nindent 6 }}
      command: [sh, -ec, "cp -RL /etc/ssl/certs/. /trusted; printenv PRIVATE_CA >> /trusted/ca-certificates.crt"]
      env:
        - {name: PRIVATE_CA, value: {{ quote $v.privateCA }}}
      {{- include "watchbill.containerSecurity" "" | nindent 6 }}
      {{- include "watchbill.helperResources" $root | nindent 6 }}
      volumeMounts:
        - {name: certificates, mountPath: /trusted}
    {{- end }}
    {{- if and $serves $git.url }}
    - name: git
      {{- include "watchbill.image" $root | nindent 6 }}
      restartPolicy: Always
      command: [sh, -c]
      args:
        {{- /* Kubernetes reads $(NAME) and $$ in arguments. */}}
        - {{ $root.Files.Get "files/follow.sh" | replace "$" "$$" | quote }}
        {{- range list "follow.sh" $git.url $git.ref (trimAll "/" (clean (printf "/%s" $git.folder))) (int $git.everySeconds) "/etc/watchbill/git" }}
        - {{ quote . }}
        {{- end }}
      env:
        {{- $proxies := pick $v.env "HTTP_PROXY" "HTTPS_PROXY" "NO_PROXY" "http_proxy" "https_proxy" "no_proxy" }}
        {{- include "watchbill.variables" (merge (dict "GIT_DIR" "/tmp/git" "GIT_WORK_TREE" "/workspaces") $proxies) | trim | nindent 8 }}
      workingDir: /workspaces
      # The bot waits for this. Started with no workspaces, it would give every channel to `default`.
      startupProbe: {exec: {command: [test, -e, /tmp/git/followed]}, periodSeconds: 1, failureThreshold: 600}
      {{- include "watchbill.containerSecurity" "" | nindent 6 }}
      {{- include "watchbill.helperResources" $root | nindent 6 }}
      volumeMounts:
        - {name: git, mountPath: /tmp}
        - {name: workspaces, mountPath: /workspaces}
        {{- if $git.existingSecret }}
        - {name: git-secret, mountPath: /etc/watchbill/git, readOnly: true}
        {{- end }}
        {{- include "watchbill.commonMounts" $root | trim | nindent 8 }}
    {{- end }}
    {{- if $v.postgres.bundled }}
    - {{ include "watchbill.migrate" $root | indent 6 | trim }}
    {{- end }}
  volumes:
    - {name: data, emptyDir: {}}
    - {name: tmp, emptyDir: {}}
    {{- if $v.privateCA }}
    - {name: certificates, emptyDir: {}}
    {{- end }}
    {{- if and $serves $git.url }}
    - {name: workspaces, emptyDir: {}}
    - {name: git, emptyDir: {}}
    {{- with $git.existingSecret }}
    - {name: git-secret, secret: {secretName: {{ quote . }}, defaultMode: 0440}}
    {{- end }}
    {{- else if $serves }}
    - name: workspaces
      configMap:
        name: {{ $name }}-workspaces
        # Hooks may be scripts.
        defaultMode: 0555
        items:
          {{- range $path, $_ := $v.workspaces.files }}
          - {key: {{ include "watchbill.fileKey" $path | quote }}, path: {{ quote $path }}}
          {{- end }}
    {{- end }}
    {{- if and $serves $v.policy }}
    - {name: policy, configMap: {name: {{ $name }}-policy}}
    {{- end }}
    {{- if and (eq $role "worker") (ne $v.sandbox "disabled") }}
    - {name: threads, persistentVolumeClaim: {claimName: {{ $v.threads.existingClaim | default (printf "%s-threads" $name) | quote }}}}
    {{- end }}
    {{- range $v.pods.volumes }}
    - {{ toJson . }}
    {{- end }}
{{- end }}

{{- define "watchbill.migrate" -}}
{{ include "watchbill.container" (list . "migrate" (list "migrate" "--wait" "240")) }}
{{- end }}
