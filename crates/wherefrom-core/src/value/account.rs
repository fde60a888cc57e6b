//! Account numbers, which people write in groups.

/// Whether the text starts as an IBAN does: two letters and two digits.
fn opens_iban(text: &str) -> bool {
    matches!(text.as_bytes(), [a, b, c, d, ..]
        if a.is_ascii_alphabetic() && b.is_ascii_alphabetic() && c.is_ascii_digit() && d.is_ascii_digit())
}

/// Whether the text is an IBAN with the right check digits.
pub(super) fn is_iban(text: &str) -> bool {
    let Some((head, body)) = text.split_at_checked(4) else { return false };
    let step = |rest: u32, c: char| c.to_digit(36).map(|digit| (rest * if digit > 9 { 100 } else { 10 } + digit) % 97);
    opens_iban(text) && (15..=34).contains(&text.len()) && body.chars().chain(head.chars()).try_fold(0, step) == Some(1)
}

/// The text without its grouping, if it is an account number.
pub(super) fn compact(text: &str) -> Option<String> {
    let grouping = |c: char| c.is_whitespace() || matches!(c, '-' | '.' | '\u{2010}' | '\u{2011}');
    let numeric = text.bytes().filter(u8::is_ascii_digit).count() >= 8
        && !super::is_date(text)
        && (opens_iban(text) || !text.contains(char::is_alphabetic))
        && text.chars().all(|c| c.is_ascii_alphanumeric() || grouping(c));
    numeric.then(|| text.chars().filter(|&c| !grouping(c)).map(|c| c.to_ascii_lowercase()).collect())
}

/// The length of the grouped account at the start of the text, if there is one.
pub(super) fn grouped(text: &str) -> Option<usize> {
    let group = |text: &str| text.bytes().take_while(u8::is_ascii_alphanumeric).count();
    let iban = opens_iban(text);
    if group(text) != 4 || !(iban || text.bytes().take(4).all(|byte| byte.is_ascii_digit())) {
        return None;
    }
    let (mut end, mut groups, mut plausible, mut checked) = (4, 1, true, None);
    let mut longest = None;
    while groups < 9 {
        let rest = text.get(end..)?;
        let gap = rest.len() - rest.trim_start().len();
        let size = group(rest.get(gap..)?);
        let next = rest.get(gap..gap + size)?;
        if !(1..=3).contains(&gap) || size == 0 || (size > 4 && !iban) {
            break;
        }
        // Past a word or a line break, only the check digits can say that the account goes on.
        let numeric = next.bytes().any(|byte| byte.is_ascii_digit());
        plausible &= size <= 4 && !rest.starts_with(['\n', '\r']);
        plausible &= if iban { numeric || groups == 1 } else { next.bytes().all(|byte| byte.is_ascii_digit()) };
        end += gap + size;
        groups += 1;
        if iban && compact(text.get(..end)?).is_some_and(|account| is_iban(&account)) {
            checked = Some(end);
        }
        if plausible && groups >= 3 {
            longest = Some(end);
        }
        plausible &= size == 4;
    }
    checked.or(longest)
}
