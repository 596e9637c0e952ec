"""Decide whose work an upload is. In doubt it is nobody's, and the instructor is asked."""

import difflib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from autograde.course.collecting.downloads import Upload
from autograde.course.folder import STUDENT_ID_RULE, Course, is_student_id
from autograde.course.roster import Accounts, TimeRow, canvas_ids, why_removed
from solutions import DataError


def with_worksheet(uploads: list[Upload], time_rows: list[TimeRow]) -> list[Upload]:
    """Give Moodle's uploads their rows of the worksheet. A group's becomes one for each member.

    The number in a folder's name can be a participant's or a group's, and both count from 1. So
    only the name tells which it is.
    """
    rows = {time_row.participant: time_row for time_row in time_rows if time_row.participant}
    moodle = [upload for upload in uploads if upload.system == "moodle"]
    # Groups have names of their own, so namesakes are people, as in blind marking.
    uses = Counter(upload.name for upload in moodle)
    groups = _groups(
        {_letters(upload.name) for upload in moodle if uses[upload.name] == 1}
        - {_letters(row.name) for row in rows.values()},
        list(rows.values()),
    )
    result = [upload for upload in uploads if upload.system != "moodle"]
    for upload in moodle:
        row = rows.get(upload.key)
        if members := groups.get(_letters(upload.name)):
            result += [
                replace(_share(upload, member.participant, member.name), time_row=member)
                for member in members
            ]
        # Older releases write "Group A-Ann Madeup", with Ann's own number.
        elif row and (uses[upload.name] > 1 or _ends_with_name(upload.name, row.name)):
            result.append(replace(upload, time_row=row))
        else:
            result.append(upload)
    return result


def _groups(names: set[str], rows: list[TimeRow]) -> dict[str, list[TimeRow]]:
    """The members of each of ``names`` that is a group in the worksheet.

    The column of groups has another heading in each language. It is the one with most of the names.
    """
    if not rows or not rows[0].others:
        return {}
    column = max(
        rows[0].others, key=lambda title: len(names & {_letters(row.others[title]) for row in rows})
    )
    groups = defaultdict(list)
    for row in rows:
        groups[_letters(row.others[column])].append(row)
    # A file's name loses punctuation, and then cannot tell "Team 1.1" from "Team 11".
    return {
        name: members
        for name, members in groups.items()
        if name in names and name and len({row.others[column] for row in members}) == 1
    }


def _share(upload: Upload, member: str, name: str) -> Upload:
    """One member's share of a group's upload."""
    label = f"{name} in {upload.label}"
    return replace(upload, key=f"{upload.key}/{member}", name=name, label=label, group=upload.key)


class Matcher:
    """The class, by all the names that a download may use.

    ``stems`` are the names of the chapter's notebooks, which are no part of a student's.
    ``matches`` is the instructor's word: for an upload's key, a student or several with commas.
    """

    def __init__(
        self, course: Course, chapter: str, stems: Iterable[str], matches: Mapping[str, str]
    ) -> None:
        self._course, self._chapter, self._matches = course, chapter, dict(matches)
        self._stems = list(stems)
        self._chapters = set(course.chapters())
        self._accounts = Accounts(course)
        self._canvas = canvas_ids(course)
        self._ids = {student.casefold(): student for student in course.students()}
        self._names: dict[str, set[str]] = defaultdict(set)
        self._emails: dict[str, set[str]] = defaultdict(set)
        self._new: dict[str, dict[str, str]] = {}
        with course.gradebook() as gradebook:
            self._roster = {student.id for student in gradebook.students} - self._accounts.added
            for student in gradebook.students:
                first, last = student.first_name or "", student.last_name or ""
                for spelling in _spellings(f"{first} {last}") | _spellings(f"{last} {first}"):
                    self._names[spelling].add(student.id)
                if student.email:
                    self._emails[student.email.casefold()].add(student.id)

    def find(self, text: str) -> str | None:
        """The student with this id or, if only one has it, this address."""
        owners = self._emails.get(text.casefold(), set())
        return self._ids.get(text.casefold()) or (min(owners) if len(owners) == 1 else None)

    def is_known(self, name: str) -> bool:
        """Whether a file's or folder's name points to anyone in the class."""
        name = self._without_title(name)
        return bool(self.find(name) or self._named(name))

    def is_on_roster(self, student: str) -> bool:
        return student in self._roster

    def split_groups(self, uploads: list[Upload], time_rows: list[TimeRow]) -> list[Upload]:
        """Give each member of a group an upload: by ``--match``, the worksheet or the record."""
        result = []
        for upload in uploads:
            if "," in self._matches.get(upload.key, ""):
                for student in filter(None, map(str.strip, self._matches[upload.key].split(","))):
                    result.append(share := _share(upload, student, student))
                    self._matches[share.key] = student
            else:
                result.append(upload)
        stated = [one for one in result if one.group]
        for upload in with_worksheet([one for one in result if not one.group], time_rows):
            members = {} if upload.time_row else self._members(upload.system, upload.key)
            if members and upload.key not in self._matches:
                stated += [_share(upload, member, name) for member, name in members.items()]
            else:
                stated.append(upload)
        self._check_matches(stated)
        return stated

    def _check_matches(self, uploads: list[Upload]) -> None:
        keys = {upload.key for upload in uploads}
        for key, student in self._matches.items():
            if any(upload.group == key for upload in uploads):
                if "," in student:
                    continue
                raise DataError(
                    f'--match "{key}={student}": {key} is a group.\n'
                    f'Name its members with commas: --match "{key}={student},OTHER"'
                )
            if key not in keys:
                raise DataError(
                    f'--match "{key}={student}": nothing in the download goes by "{key}".\n'
                    "Collect without it, and copy what is listed as left behind."
                )
            if not self.find(student) and not is_student_id(student):
                raise DataError(f'"{student}" cannot be an id.\nChange it: {STUDENT_ID_RULE}')

    def identify(self, upload: Upload, *, has_namesake: bool) -> str:
        """The student's id, or ``DataError``. A namesake is another account in the download."""
        if stated := self._matches.get(upload.key):
            return self.find(stated) or stated
        remedy = f'say whose it is with --match "{upload.key}=STUDENT"'
        if upload.system == "moodle" and not upload.time_row:
            remedy += ", or give the worksheet, which also lists groups, with --times"
        if upload.system == "plain":
            student = self._by_file_name(self._without_title(upload.name), remedy)
        else:
            student = self._by_account(upload, has_namesake, remedy)
        if not self.find(student) and (reason := why_removed(self._course, student)):
            raise DataError(f"{reason}, or {remedy}")
        return student

    def former_owners(self, upload: Upload) -> set[str]:
        """Who may have been given this upload, or its group's, before."""
        key = upload.group or upload.key
        owners = set(self._members(upload.system, key).values())
        if upload.system != "plain":
            return owners | set(filter(None, [self._scope(upload.system, key).get(key)]))
        name = self._without_title(Path(key).stem)
        try:
            return owners | {self._by_file_name(name, "")}
        except DataError:
            return owners

    def remember(self, owners: list[tuple[Upload, str]]) -> None:
        """Tie accounts to students, so that the next download and the export know them."""
        for upload, _ in owners:
            key = upload.group or upload.key
            scope = self._scope(upload.system, f"{key}/")
            for member in self._members(upload.system, key):
                del scope[f"{key}/{member}"]
            if upload.group and upload.system == "moodle":
                scope.pop(key, None)
        for upload, student in owners:
            if upload.system != "plain":
                self._scope(upload.system, upload.key)[upload.key] = student
            if not self.find(student):
                self._accounts.added.add(student)
                self._new[student] = _details_of(upload)

    def save(self) -> None:
        """Write down what ``remember`` was told."""
        self._accounts.save()
        with self._course.gradebook() as gradebook:
            for student, details in self._new.items():
                gradebook.update_or_create_student(student, **details)

    def _scope(self, system: str, key: str) -> dict[str, str]:
        # Only Canvas's user ids last. Groups and all other numbers hold for one assignment.
        lasting = system == "canvas" and key.isdecimal()
        name = "canvas" if lasting else f"{system} {self._chapter}"
        return self._accounts.scopes.setdefault(name, {})

    def _members(self, system: str, group: str) -> dict[str, str]:
        """The students who shared this upload when it was last collected."""
        return {
            key.removeprefix(f"{group}/"): student
            for key, student in self._scope(system, f"{group}/").items()
            if key.startswith(f"{group}/")
        }

    def _by_account(self, upload: Upload, has_namesake: bool, remedy: str) -> str:
        accounts = self._scope(upload.system, upload.key)
        if upload.key in accounts:
            return accounts[upload.key]
        listed = upload.time_row.ids if upload.time_row else []
        if upload.system == "canvas":
            accounts = {key: student for student, key in self._canvas.items()}
            owners = {student for student, key in self._canvas.items() if key == upload.key}
        else:
            owners = {student for text in listed if (student := self.find(text))}
        if len(owners) > 1:
            raise DataError(f"it could be {' or '.join(sorted(owners))}; {remedy}")
        if owners:
            return owners.pop()

        named = self._named(upload.name)
        if self._roster or upload.system == "moodle":
            # A student who changed groups is still free for the new one.
            free = named - {student for key, student in accounts.items() if "/" not in key}
            if any("@" in text for text in listed):  # The same name, but at another address.
                free -= set().union(*self._emails.values())
            if len(named) == 1 and free and not has_namesake:
                return free.pop()
        if not self._roster and (new := self._new_id(upload, listed, has_namesake)):
            return new
        if named or has_namesake:
            known = f" (in the class: {', '.join(sorted(named))})" if named else ""
            raise DataError(f"more than one person has this name{known}; {remedy}")
        raise DataError(f"nobody in the class has this name or id; {remedy}")

    def _new_id(self, upload: Upload, listed: list[str], has_namesake: bool) -> str | None:
        if upload.system == "canvas":
            options = [upload.key]
        elif listed:
            options = listed
        elif upload.name == "Participant":  # Blind marking.
            options = [f"Participant {upload.key.rpartition('/')[2]}"]
        else:
            options = [] if has_namesake else [" ".join(re.findall(r"[\w'-]+", upload.name))]
        return next((text for text in options if is_student_id(text) and not self.find(text)), None)

    def _by_file_name(self, name: str, remedy: str) -> str:
        if student := self.find(name):
            return student
        words = re.split(r"[\s_+-]+", name)
        ids = {self._ids[word.casefold()] for word in words if word.casefold() in self._ids}
        named = self._named(name) or self._named(
            " ".join(word for word in words if word.casefold() not in self._ids)
        )
        if len(ids) == 1:
            student = min(ids)
            # A short id, such as 1 or 2027, may be in a file's name by chance.
            if student in named or (not named and len(student) > 4 and not student.isalpha()):
                return student
        elif not ids and len(named) == 1:
            return min(named)
        if len(ids | named) > 1:
            raise DataError(f"it could be {' or '.join(sorted(ids | named))}; {remedy}")
        if not is_student_id(name) or name in self._chapters:
            raise DataError(f"its name does not say whose it is: {STUDENT_ID_RULE}; {remedy}")
        if self._roster:
            near = difflib.get_close_matches(name.casefold(), self._ids)
            hint = f" (the nearest: {', '.join(self._ids[text] for text in near)})" * bool(near)
            raise DataError(f"nobody in the class has this name or id{hint}; {remedy}")
        return name

    def _named(self, name: str) -> set[str]:
        return set().union(*(self._names.get(spelling, ()) for spelling in _spellings(name)))

    def _without_title(self, name: str) -> str:
        name = re.sub(r"(\.ipynb)?( \(\d+\))?$", "", name, count=1)
        for stem in self._stems:
            name = name.removesuffix(stem).rstrip("_- ")
        return name


def _details_of(upload: Upload) -> dict[str, str]:
    """The gradebook's fields for a student who is on no roster."""
    details = {}
    if upload.time_row or (upload.system != "plain" and not upload.group):
        details["last_name"] = upload.name
    if upload.time_row and upload.time_row.ids and "@" in upload.time_row.ids[-1]:
        details["email"] = upload.time_row.ids[-1]
    if upload.system == "canvas" and upload.key.isdecimal():
        details["lms_user_id"] = upload.key
    return details


def _words(name: str) -> list[str]:
    """The words of a name, without case. Combining marks are the vowels of Hindi and Thai."""
    characters = unicodedata.normalize("NFKC", name).casefold()
    return "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in characters).split()


def _letters(name: str) -> str:
    return "".join(_words(name))


def _spellings(name: str) -> set[str]:
    """A name without case, spaces and punctuation, as Canvas writes it, from either end."""
    words = _words(name)
    return {"".join(words[start:] + words[:start]) for start in range(len(words))}


def _ends_with_name(text: str, name: str) -> bool:
    return _letters(text).endswith(tuple(_spellings(name)))
